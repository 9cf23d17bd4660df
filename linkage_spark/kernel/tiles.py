"""Cuts a large block into a grid of tiles that separate tasks can work on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from linkage_spark.kernel.hashing import Hashes, mix, spread
from linkage_spark.maths.patterns import Flags, Indices
from linkage_spark.maths.ranges import expand_ranges

TILE_PAIRS = 4_000_000
TILE_SIDE = 20_000


def needs_tiles(left: Indices, right: Indices) -> Flags:
    return (left * right > TILE_PAIRS) | (np.maximum(left, right) > TILE_SIDE)


@dataclass(frozen=True)
class Tiling:
    """A left record falls in one row of its block's grid, and a right record in one column.

    Each is copied along its row or column, so every pair meets in exactly one tile.
    """

    keys: Hashes
    rows: Indices
    columns: Indices

    @classmethod
    def of_blocks(cls, keys: Hashes, left: Indices, right: Indices) -> "Tiling":
        large = needs_tiles(left, right)
        left, right = np.maximum(left[large], 1), np.maximum(right[large], 1)
        # Square tiles need the fewest copies; a thin block gets long ones.
        shorter = np.minimum(np.minimum(left, right), TILE_PAIRS**0.5)
        side = np.minimum(TILE_PAIRS / shorter, TILE_SIDE)
        return cls(keys[large], *(np.ceil(size / side).astype(np.intp) for size in (left, right)))

    def count_copies(self, keys: Hashes, is_left: bool) -> Indices:
        rows, columns = self._grids(keys)
        return columns if is_left else rows

    def copies(self, keys: Hashes, ids: Hashes, is_left: bool) -> tuple[Indices, Hashes]:
        """For each copy, which of `keys` it comes from, and the key of its block or tile."""
        if not len(self.keys):
            return np.arange(len(keys)), keys
        rows, columns = self._grids(keys)
        own, across = (rows, columns) if is_left else (columns, rows)
        source = np.repeat(np.arange(len(keys)), across)
        fixed, moving = spread(mix(ids, keys), own)[source], expand_ranges(0 * across, across)
        row, column = (fixed, moving) if is_left else (moving, fixed)
        return source, mix(keys[source], row * columns[source] + column)

    def _grids(self, keys: Hashes) -> tuple[Indices, Indices]:
        block = pd.Index(self.keys).get_indexer(keys)  # -1, the appended 1 x 1, if not tiled
        return np.append(self.rows, 1)[block], np.append(self.columns, 1)[block]
