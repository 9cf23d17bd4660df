"""Runs the kernel in this process, with a sort in place of Spark's shuffle."""

from itertools import groupby
from operator import attrgetter

import numpy as np
import pyarrow as pa

from linkage_spark.kernel.keys import pass_keys
from linkage_spark.kernel.parcels import Parcel, from_batches, gather, to_batches
from linkage_spark.kernel.records import SIDES, add_hashes
from linkage_spark.kernel.routing import Router
from linkage_spark.kernel.tiles import Tiling


def buckets_of(parcels):
    bucket = attrgetter("bucket")
    shuffled = sorted(from_batches(to_batches(parcels)), key=bucket)
    return [gather(group) for _, group in groupby(shuffled, bucket)]


def make_records(side, rows, types):
    """Both sides number their records from 0."""
    columns = [pa.array([row[j] for row in rows], kind) for j, kind in enumerate(types)]
    names = ["id", *map(str, range(len(types)))]
    return add_hashes(side, pa.table([pa.array(range(len(rows)), pa.int64()), *columns], names))


def in_parcels(tables, size):
    return [
        Parcel(side, table.slice(start, size))
        for side, table in zip(SIDES, tables, strict=True)
        for start in range(0, len(table), size)
    ]


def make_router(tables, passes, fields, buckets, grid=(1, 1)):
    """Every block is cut into the same grid of tiles."""
    keys = np.unique(
        np.concatenate([pass_keys(tables[0], parts, n).hashes for n, parts in enumerate(passes)])
    )
    tiling = Tiling(keys, np.full(len(keys), grid[0]), np.full(len(keys), grid[1]))
    return Router(passes, [None] * fields, tiling, buckets)
