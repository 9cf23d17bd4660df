"""The other choices that a sensitivity analysis tries."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from linkage_spark.config.identifier import Identifier
from linkage_spark.config.parsing import apply_override
from linkage_spark.config.settings import Method
from linkage_spark.kernel.comparators.base import Distance, Similarity
from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.model import Model
from linkage_spark.maths.terms import MAX_CELLS


class Variant(NamedTuple):
    label: str
    method: Method
    swaps_files: bool = False


def given_variants(method: Method, overrides: Sequence[str]) -> list[Variant]:
    """One for each `KEY=VALUE`, with keys as under a secondary."""
    variants = []
    for override in overrides:
        raw = _raw(method)
        apply_override(raw, override)
        variants.append(Variant(override, Method.parse(raw, f"--variant {override}")))
    return variants


def usual_variants(method: Method, model: Model) -> Iterator[Variant]:
    def changed(**keys: Any) -> Method:
        return Method.parse(_raw(method) | keys, "A variant")

    for label, factor in (("stricter cut points", 2 / 3), ("looser cut points", 3 / 2)):
        moved = [_move_levels(each, factor) for each in method.identifiers]
        if any(
            a.comparator != b.comparator for a, b in zip(moved, method.identifiers, strict=True)
        ):
            yield Variant(label, changed(identifiers=moved))
    heaviest = max(model.scaling.weights, key=lambda name: model.scaling.weights[name][-1])
    halved = [
        each.model_copy(update={"weight": each.weight / 2})
        if j in model.scaling.members[heaviest]
        else each
        for j, each in enumerate(method.identifiers)
    ]
    yield Variant(f"half the identifier weight for {heaviest}", changed(identifiers=halved))
    if method.combine:
        yield Variant("no combined identifiers", changed(combine=[]))
    elif pair := _most_dependent(model):
        yield Variant(f"{' and '.join(pair)} combined", changed(combine=[pair]))
    decision = method.decision
    top = 100 if decision.by == "score" else 1
    for threshold in (max(0.01, 0.8 * decision.threshold), (decision.threshold + 4 * top) / 5):
        rule = decision.model_copy(update={"threshold": round(threshold, 4), "review": None})
        yield Variant(f"threshold {rule.threshold:g}", changed(decision=rule))
    mirrored = [
        each.model_copy(
            update={"column": each.columns(False), "secondary_column": each.columns(True)}
        )
        for each in method.identifiers
    ]
    yield Variant("the secondary as primary", changed(identifiers=mirrored), swaps_files=True)


def _raw(method: Method) -> dict[str, Any]:
    return method.model_dump(mode="json", include=set(Method.model_fields))


def _move_levels(identifier: Identifier, factor: float) -> Identifier:
    """Scale the difference that each level allows."""
    comparator = identifier.comparator
    if isinstance(comparator, Similarity):
        levels = sorted({max(0.01, round(1 - factor * (1 - cut), 6)) for cut in comparator.levels})
    elif isinstance(comparator, Distance):
        scaled = [type(cut)(cut * factor) for cut in comparator.levels]  # whole edits stay whole
        levels = sorted(set(filter(None, scaled)), reverse=True)
    else:
        return identifier
    return identifier.model_copy(update={"levels": tuple(levels)})


def _most_dependent(model: Model) -> tuple[str, str] | None:
    """The two identifiers whose states tell the most about each other."""
    names = list(model.scaling.weights)
    sizes = [len(model.scaling.weights[name]) for name in names]
    counts = StateCounts(np.array(model.counts.table), sizes)

    def dependence(pair: tuple[int, int]) -> float:
        together = counts.between(*pair)
        expected = np.outer(together.sum(axis=1), together.sum(axis=0))
        return float(np.sum(together[expected > 0] ** 2 / expected[expected > 0]))

    pairs = [
        (a, b) for a, b in combinations(range(len(names)), 2) if sizes[a] * sizes[b] <= MAX_CELLS
    ]
    if len(names) < 3 or not pairs:
        return None
    first, second = max(pairs, key=dependence)
    return names[first], names[second]
