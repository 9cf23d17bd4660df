"""What a fit learned, as a plain value that is saved as JSON. It holds no identifier values."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from linkage_spark.maths.calibration import Calibration


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class FittedIdentifier(_Part):
    name: str
    compare: str
    states: list[str]
    definition: str
    """A digest of everything that decides a pair's state. The model fits only the same."""


class Scaling(_Part):
    weights: dict[str, list[float]]


class PatternCount(_Part):
    states: list[int | None]
    count: float


class Counts(_Part):
    """Counts of pairs. Those that stand for more pairs than were compared are not whole."""

    method: str
    primary_records: int
    secondary_records: int
    fitted_records: int
    blocked_pairs: int
    sampled_pairs: int
    pairs: float
    states: dict[str, list[float]]
    """N_jk, over the pairs in which the identifier is not missing."""
    table: list[list[float]]
    """N_jklm, with a row and a column for `missing` after each identifier's states."""
    patterns: list[PatternCount] | None
    """None if the identifiers can form too many patterns to list."""


class Diagnostic(_Part):
    identifier: str | None
    message: str

    def __str__(self) -> str:
        return f'"{self.identifier}" {self.message}.' if self.identifier else self.message


class Model(_Part):
    format: Literal[1] = 1
    identifiers: list[FittedIdentifier]
    blocking: list[list[str]]
    scaling: Scaling
    counts: Counts
    calibration: Calibration
    diagnostics: list[Diagnostic]

    @property
    def has_probabilities(self) -> bool:
        return self.calibration.failure is None
