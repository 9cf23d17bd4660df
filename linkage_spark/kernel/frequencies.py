"""How common each record's values are in the two files together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from linkage_spark.kernel.arrays import to_numpy
from linkage_spark.kernel.hashing import NO_KEY, Hashes
from linkage_spark.kernel.records import hash_column_name
from linkage_spark.maths.calibration.sample import Frequencies


@dataclass(frozen=True)
class ValueFrequencies:
    """The hashes of an identifier's common values, their shares, and one share for the rest."""

    hashes: Hashes
    shares: Frequencies
    rare: float

    def of(self, hashes: Hashes) -> Frequencies:
        shares = np.append(self.shares, np.float32(self.rare))
        found = shares[pd.Index(self.hashes).get_indexer(hashes)]
        return np.where(hashes == NO_KEY, np.float32("nan"), found)


def frequency_columns(
    records: pa.Table, frequencies: Sequence[ValueFrequencies | None]
) -> dict[str, Frequencies]:
    return {
        f"share{j}": table.of(to_numpy(records[hash_column_name(j)]))
        if table
        else np.full(len(records), np.nan, np.float32)
        for j, table in enumerate(frequencies)
    }


def frequency_matrix(records: pa.Table, fields: int) -> Frequencies:
    """The columns of `frequency_columns`, with a row for each field."""
    return np.stack([to_numpy(records[f"share{j}"]) for j in range(fields)])
