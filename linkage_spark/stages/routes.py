"""Sizes the buckets and tiles of one run of the kernel."""

import numpy as np

from linkage_spark.kernel.records import PRIMARY, SECONDARY
from linkage_spark.kernel.routing import Router, random_block_keys
from linkage_spark.kernel.tiles import TILE_PAIRS, Tiling, needs_tiles
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import count_buckets
from linkage_spark.stages.prepare import Records


def plan_routes(
    records: Records,
    census: Census,
    primary_rate: float = 1,
    decoy_rate: float = 0,
    random_blocks: int = 0,
    thinning: int = 1,
) -> Router:
    share = primary_rate * records.wanted / max(1, records.size(PRIMARY))
    keys, left, right = census.blocks
    left = np.ceil(left * share).astype(np.intp)
    primary, secondary = records.wanted * primary_rate, records.size(SECONDARY)
    pairs = census.pairs * share
    if random_blocks:
        pairs += primary * secondary / thinning / random_blocks
        sizes = np.ceil(np.array([[primary], [secondary / thinning]]) / random_blocks).astype(
            np.intp
        )
        if needs_tiles(*sizes).any():
            keys = np.append(keys, random_block_keys(np.arange(random_blocks)))
            left, right = np.hstack([[left, right], sizes.repeat(random_blocks, axis=1)])
    sought = census.sample.sought({PRIMARY: primary_rate, SECONDARY: decoy_rate})
    passes, stored = len(census.passes), records.held.bytes
    copies = passes + bool(random_blocks) / thinning + passes * decoy_rate
    if sought is not None:
        copies -= census.sample.unsought(sought) / secondary
    size = (passes + bool(random_blocks)) * share * stored[PRIMARY] + copies * stored[SECONDARY]
    buckets, tiling = count_buckets(size, pairs / TILE_PAIRS), Tiling.of_blocks(keys, left, right)
    return Router(census.passes, census.frequencies, tiling, buckets, thinning, sought)
