"""How a linkage came out."""

from linkage_spark.maths.value import Value


class PassProfile(Value):
    keys: list[str]
    pairs: int
    """Including those that an earlier pass makes too."""
    without_key: tuple[int, int]


class Profile(Value):
    """What the two files were like. Each pair of numbers is the primary's, then the secondary's."""

    records: tuple[int, int]
    missing: dict[str, tuple[int, int]]
    passes: list[PassProfile]


class Summary(Value):
    statuses: dict[str, int]
    """Primary records by status."""
    candidates: int
    threshold: float
    """The one applied, which a target precision has been turned into."""
    expected_false_links: float | None = None
    expected_missed_links: float | None = None
    """Among the candidates. Both estimates are None where the fit gives no probabilities."""

    @property
    def records(self) -> int:
        return sum(self.statuses.values())

    @property
    def links(self) -> int:
        return self.statuses["linked"] + self.statuses["override"]

    @property
    def link_rate(self) -> float:
        return self.links / max(self.records, 1)

    def __str__(self) -> str:
        others = [f"{count:,} {name}" for name, count in list(self.statuses.items())[1:] if count]
        text = f"{self.statuses['linked']:,} of {self.records:,} records linked"
        text += f" ({', '.join(others)})." if others else "."
        if self.expected_false_links is None:
            return text
        return (
            f"{text} The model expects {self.expected_false_links:,.0f} false links and "
            f"{self.expected_missed_links:,.0f} missed among the candidates."
        )
