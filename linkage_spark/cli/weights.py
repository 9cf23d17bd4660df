"""Scaling and Fellegi-Sunter weights side by side, as in the paper's Tables I and II."""

import numpy as np

from linkage_spark.maths.model import Model
from linkage_spark.maths.terms import make_terms, scaling_scores

_MOST_PATTERNS = 32


def describe_weights(model: Model) -> str:
    return "\n".join([*_by_state(model), "", *_by_pattern(model)]).rstrip()


def _by_state(model: Model) -> list[str]:
    scaling, classic = model.scaling, model.fellegi_sunter or {}
    rows = [
        (
            "identifier",
            "state",
            "scaling",
            "95% interval" * bool(scaling.intervals),
            "Fellegi-Sunter",
        )
    ]
    for name, weights in scaling.weights.items():
        for state in range(1, len(weights)):
            ends = scaling.intervals[name][state] if scaling.intervals else None
            rows.append(
                (
                    name,
                    scaling.states[name][state],
                    f"{weights[state]:.2f}",
                    "{:.2f} to {:.2f}".format(*ends) if ends else "",
                    f"{classic[name][state]:.2f}" if name in classic else "",
                )
            )
    return _align(rows, text_columns=2)


def _by_pattern(model: Model) -> list[str]:
    """The patterns with nothing missing or, if they are many, those that score highest."""
    seen = [each for each in model.counts.patterns or [] if None not in each.states]
    if not seen or not model.fellegi_sunter:
        return []
    states = np.array([each.states for each in seen], np.int8).T
    classic = [np.array(table) for table in model.fellegi_sunter.values()]
    scores = [
        model.score_function()(states),
        scaling_scores(make_terms([*map(len, classic)]), classic, states),
    ]
    ranks = np.array([np.searchsorted(np.sort(each), each) + 1 for each in scores])
    rows: list[tuple[str, ...]] = [
        ("pattern", "pairs", "scaling", "rank", "Fellegi-Sunter", "rank")
    ]
    for i in np.argsort(scores[0], kind="stable")[-_MOST_PATTERNS:]:
        pattern = " ".join(map(str, seen[i].states))
        figures = [f"{scores[0][i]:.2f}", str(ranks[0, i]), f"{scores[1][i]:.2f}", str(ranks[1, i])]
        rows.append((pattern, f"{seen[i].count:,.0f}", *figures))
    names = ", ".join(each.name for each in model.identifiers)
    return [f"Patterns are the states of {names}.", *_align(rows, text_columns=1)]


def _align(rows: list, text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if position < text_columns else cell.rjust(width)
            for position, (cell, width) in enumerate(zip(row, widths, strict=True))
            if width
        ).rstrip()
        for row in rows
    ]
