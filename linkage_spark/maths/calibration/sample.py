"""The pairs that a calibration is fitted on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkage_spark.maths.patterns import Flags, Indices, States

Frequencies = NDArray[np.float32]


@dataclass(frozen=True)
class PairSample:
    """Every blocked pair of some sampled records."""

    records: int
    """How many records were sampled, those with no pair included."""
    owner: Indices
    """For each pair, the sampled record that it belongs to: numbered from 0, ascending."""
    states: States
    frequencies: Frequencies
    """Laid out like `states`: the share of both files' values that equal the owner's, or NaN."""

    def record_frequencies(self) -> Frequencies:
        """`frequencies` with one column for each record that has a pair."""
        return self.frequencies[:, np.flatnonzero(np.diff(self.owner, prepend=-1))]

    def of_identifiers(self, identifiers: list[int]) -> "PairSample":
        """The same pairs, compared on these identifiers only."""
        if len(identifiers) == len(self.states):
            return self
        states, frequencies = self.states[identifiers], self.frequencies[identifiers]
        return PairSample(self.records, self.owner, states, frequencies)

    def where(self, kept: Flags) -> "PairSample":
        """Some of the pairs, of the same records."""
        states, frequencies = self.states[:, kept], self.frequencies[:, kept]
        return PairSample(self.records, self.owner[kept], states, frequencies)
