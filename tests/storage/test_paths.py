import pytest

from linkage_spark.storage.paths import Resolver, contains


@pytest.mark.parametrize(
    ("resolver", "path", "expected"),
    [
        (Resolver("hdfs://host", "/user/ann"), "out/", "hdfs://host/user/ann/out"),
        (Resolver("hdfs://host", "/user/ann"), "/data/../a", "hdfs://host/a"),
        (Resolver("hdfs://host", "/user/ann"), "s3a://bucket/a/", "s3a://bucket/a"),
        (Resolver("dbfs:", "/"), "/mnt/a", "dbfs:/mnt/a"),
        (Resolver("dbfs:", "/"), "dbfs:/Volumes/main/a", "/Volumes/main/a"),
    ],
)
def test_a_path_means_the_same_to_spark_and_python(resolver, path, expected):
    assert resolver(path) == expected


def test_containment_follows_links_and_whole_names(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "data")
    assert contains(str(tmp_path / "link"), f"file://{tmp_path}/data/a.csv")
    assert not contains(str(tmp_path / "data"), str(tmp_path / "data.csv"))
