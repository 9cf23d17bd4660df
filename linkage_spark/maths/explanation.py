"""What a run made of one pair. It holds states and ids, never an identifier's value."""

from dataclasses import dataclass
from math import exp
from typing import NamedTuple


class PassOutcome(NamedTuple):
    keys: list[str]
    obstacles: list[str]
    """Why the pass does not make the pair. None are listed if it does."""


@dataclass(frozen=True)
class Explanation:
    verdict: str
    candidate: bool
    linked: bool
    probability: float | None
    """After the contest with other candidates. None if the pair took no part in it."""
    states: dict[str, str]
    score_parts: dict[str, float]
    base_log_odds: float | None
    """If every identifier that is not missing disagreed. None without probabilities."""
    log_odds_parts: dict[str, float]
    passes: list[PassOutcome]

    @property
    def score(self) -> float:
        return sum(self.score_parts.values())

    @property
    def log_odds(self) -> float | None:
        base = self.base_log_odds
        return None if base is None else base + sum(self.log_odds_parts.values())

    def __str__(self) -> str:
        has_odds = self.base_log_odds is not None
        rows = [("identifier", "state", "points", "odds" * has_odds)]
        if self.base_log_odds is not None:
            rows.append(("(if all disagreed)", "", "0.00", _odds(self.base_log_odds)))
        for name in self.states | self.score_parts:
            points = f"{self.score_parts[name]:.2f}" if name in self.score_parts else ""
            part = self.log_odds_parts.get(name)
            factor = "" if part is None else f"x {_odds(part)}"
            rows.append((name, self.states.get(name, "combined"), points, factor))
        total = "" if self.log_odds is None else _odds(self.log_odds)
        rows.append(("total", "", f"{self.score:.2f}", total))
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{a:{first}}  {b:{second}}  {c:>7}  {d:>14}".rstrip() for a, b, c, d in rows]
        if has_odds:
            lines.append("These odds are the pair's own, before it competes with other candidates.")
        passes = [
            f"pass {number}, {' + '.join(keys) or 'all pairs'}: "
            + ("; ".join(obstacles) or "makes the pair")
            for number, (keys, obstacles) in enumerate(self.passes, 1)
        ]
        return "\n\n".join(filter(None, [self.verdict, "\n".join(lines), "\n".join(passes)]))


def _odds(log_odds: float) -> str:
    odds = exp(log_odds)
    return f"{odds:,.0f}" if 100 <= odds < 1e9 else f"{odds:.3g}"
