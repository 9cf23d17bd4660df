"""The keys of a sample of records, so that secondary records that nobody seeks can stay at home."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.hashing import in_sample
from linkage_spark.kernel.keys import Keys, Pass, has_lists
from linkage_spark.kernel.parcels import Bucket
from linkage_spark.kernel.records import SECONDARY, SIDES, WANTED, id_hashes

_SAMPLED_RECORDS = 100_000
"""The most of each side whose keys come to the driver."""


def sample_rates(primary: int, secondary: int) -> dict[str, float]:
    """Empty unless the secondary has many more records than would be seeking."""
    if 3 * min(primary, _SAMPLED_RECORDS) >= secondary:
        return {}
    sizes = zip(SIDES, (primary, secondary), strict=True)
    return {side: min(1, _SAMPLED_RECORDS / max(size, 1)) for side, size in sizes}


def sample_keys(
    records: pa.Table, passes: Sequence[Pass], keys: Sequence[Keys], rate: float
) -> pa.Table:
    """Passes on lists are left out, as a record can have thousands of keys in one."""
    ids = id_hashes(records)
    sampled = in_sample(ids, rate)
    if WANTED in records.column_names:
        sampled &= to_numpy(records[WANTED])
    plain = [key for key, parts in zip(keys, passes, strict=True) if not has_lists(records, parts)]
    none = Keys(np.zeros(0, np.intp), np.zeros(0, np.uint64))
    rows, hashes = map(np.concatenate, zip(none, *plain, strict=True))
    return pa.table({"hash": ids[rows[sampled[rows]]], "key": hashes[sampled[rows]]})


def only_sought(keys: Keys, sought: pd.Index) -> Keys:
    kept = sought.get_indexer(keys.hashes) >= 0
    return Keys(keys.rows[kept], keys.hashes[kept])


@dataclass(frozen=True)
class KeySample:
    rates: Mapping[str, float]
    tables: Bucket

    def sought(self, rates: Mapping[str, float]) -> pd.Index | None:
        """The keys of these shares of each side, if the sample holds them all."""
        if rates.keys() - self.tables.keys() or any(
            rate > self.rates[side] for side, rate in rates.items()
        ):
            return None
        keys = [
            to_numpy(self.tables[side]["key"])[in_sample(id_hashes(self.tables[side]), rate)]
            for side, rate in rates.items()
        ]
        return pd.Index(pd.unique(np.concatenate(keys)))

    def unsought(self, sought: pd.Index) -> float:
        """About how many of the secondary's keys are not sought."""
        missed = sought.get_indexer(to_numpy(self.tables[SECONDARY]["key"])) < 0
        return float(missed.sum() / self.rates[SECONDARY])
