import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from linkage_spark.kernel.parcels import SPARK_SCHEMA, Parcel, from_batches, rejoin, to_batches
from linkage_spark.stages.exchange import shuffle


@pytest.mark.spark
@pytest.mark.parametrize("buckets", [1, 2, 7, 30])
def test_each_bucket_is_the_partition_of_its_number(spark, buckets):
    parcels = spark.createDataFrame([(n, "", 0, 0, b"") for n in range(buckets)], SPARK_SCHEMA)
    placed = shuffle(parcels, buckets).select("bucket", F.spark_partition_id()).collect()
    assert sorted(map(tuple, placed)) == [(n, n) for n in range(buckets)]


def test_large_and_empty_parcels_arrive_whole():
    large, empty = pa.table({"n": range(300_000)}), pa.table({"text": pa.array([], pa.string())})
    pieces = list(from_batches(to_batches([Parcel("large", large), Parcel("empty", empty)])))
    assert len(pieces) > 2
    assert list(rejoin(pieces)) == [Parcel("large", large), Parcel("empty", empty)]
