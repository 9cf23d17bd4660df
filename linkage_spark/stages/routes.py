"""Sizes the buckets and tiles of one run of the kernel."""

from math import ceil

import numpy as np

from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.kernel.routing import Router, random_block_keys
from linkage_spark.kernel.tiles import TILE_PAIRS, Tiling, needs_tiles
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import BUCKET_BYTES
from linkage_spark.stages.prepare import Records


def plan_routes(
    records: Records,
    census: Census,
    primary_rate: float = 1,
    random_blocks: int = 0,
    thinning: int = 1,
) -> Router:
    keys, left, right = census.blocks
    left = np.ceil(left * primary_rate).astype(np.intp)
    primary, secondary = records.size(PRIMARY) * primary_rate, records.size(SECONDARY)
    pairs = census.pairs * primary_rate
    if random_blocks:
        pairs += primary * secondary / thinning / random_blocks
        sizes = np.ceil(np.array([[primary], [secondary / thinning]]) / random_blocks).astype(
            np.intp
        )
        if needs_tiles(*sizes).any():
            keys = np.append(keys, random_block_keys(np.arange(random_blocks)))
            left, right = np.hstack([[left, right], sizes.repeat(random_blocks, axis=1)])
    copies = len(census.passes) + bool(random_blocks) / thinning
    size = copies * (records.held.bytes[PRIMARY] * primary_rate + records.held.bytes[SECONDARY])
    buckets = max(1, ceil(size / BUCKET_BYTES), ceil(pairs / TILE_PAIRS))
    return Router(
        census.passes, census.frequencies, Tiling.of_blocks(keys, left, right), buckets, thinning
    )
