"""The scaling weights of Goldstein, Harron and Cortina-Borja (2017), doi:10.1002/sim.7287."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, null_space
from scipy.optimize import nnls

from linkage_spark.errors import FitError
from linkage_spark.maths.counts import StateCounts
from linkage_spark.maths.patterns import Floats, Indices, States

# Picks the smallest solution where several are equally good, and moves no weight by 1e-6.
_RIDGE = 1e-12


@dataclass(frozen=True)
class ScalingFit:
    weights: list[Floats]
    """For each identifier, its state weights from lowest to highest, on the 0 to 100 scale."""
    diagnostics: list[tuple[int, str]]
    """An identifier's position, and what was unusual about it."""


def fit_scaling(counts: StateCounts, importance: Sequence[float]) -> ScalingFit:
    """Solve for the weights. `importance` holds the identifier weights w_j, on any scale."""
    seen = [np.flatnonzero(margin > 0) for margin in counts.margins()]
    diagnostics = list(_unseen_states(seen, counts.sizes))
    copies = _group_copies(counts, [j for j, states in enumerate(seen) if len(states) > 1])
    if not copies:
        raise FitError(
            "No identifier tells one pair from another: each is missing or has the same state in "
            "every pair. Add identifiers, or check that both files spell their values alike."
        )
    starts = np.cumsum([0, *counts.sizes])
    kept = np.concatenate([starts[j] + seen[j] for j in copies])
    shares = np.array([importance[j] for j in copies], dtype=float)
    steps = _solve_steps(
        counts.completed()[np.ix_(kept, kept)] / counts.pairs,
        np.array([len(seen[j]) for j in copies]),
        shares / shares.sum(),
    )
    weights = [np.zeros(size) for size in counts.sizes]
    for (j, group), step in zip(copies.items(), steps, strict=True):
        if not step.all():
            diagnostics.append((j, "has states with equal weights, to keep its states in order"))
        for member in group:
            weights[member][seen[member][1:]] = 100 * step / len(group)
        diagnostics += [
            (member, "always has the same state as an earlier identifier, and shares its weight")
            for member in group[1:]
        ]
    return ScalingFit([np.cumsum(step) for step in weights], sorted(diagnostics))


def scaling_scores(weights: Sequence[Floats], states: States) -> Floats:
    """The sum of each pair's state weights. A missing state adds nothing.

    >>> scaling_scores([np.array([0, 70.0]), np.array([0, 30.0])], np.int8([[1, 1], [1, -1]]))
    array([100.,  70.])
    """
    total = sum(np.append(table, 0)[row] for table, row in zip(weights, states, strict=True))
    return np.round(total, 9)  # so that full agreement is 100, and equal sums tie


def _solve_steps(matrix: Floats, sizes: Indices, shares: Floats) -> list[Floats]:
    """Each identifier's gains in weight from one state to the next, which sum to 1 in all.

    Writing x as a base for each identifier plus steps turns the order of states into steps >= 0.
    Where the paper's linear system gives ordered states, this is its solution.
    """
    if len(sizes) == 1:  # alone, an identifier has no discrepancy to minimise
        return [np.full(sizes[0] - 1, 1 / (sizes[0] - 1))]
    w = np.repeat(shares, sizes)
    discrepancy = np.diag(w * np.diag(matrix)) - np.outer(w, w) * matrix
    steps = block_diag(*(np.tri(size, size - 1, -1) for size in sizes))
    # Only bases with sum w_j x_j,lowest = 0 are allowed; the best of them follow from the steps.
    bases = np.repeat(null_space(shares[None, :]), sizes, axis=0)
    to_x = steps - bases @ np.linalg.solve(
        bases.T @ discrepancy @ bases, bases.T @ discrepancy @ steps
    )
    # Rare states have tiny entries, so scale every step by how often a pair climbs it.
    scale = np.sqrt((w * np.diag(matrix)) @ steps)
    loss = to_x.T @ discrepancy @ to_x / np.outer(scale, scale)
    eigenvalues, vectors = np.linalg.eigh(loss)
    root = np.sqrt(np.maximum(eigenvalues, 0) + _RIDGE)[:, None] * vectors.T
    # The loss is homogeneous, so a soft "sum to 1" gives the right direction.
    top = np.repeat(shares, sizes - 1) / scale
    target = np.append(np.zeros(len(top)), 1)
    solution, _ = nnls(np.vstack([root, top / np.linalg.norm(top)]), target, maxiter=100 * len(top))
    return np.split(top * solution / (top @ solution), np.cumsum(sizes - 1)[:-1])


def _unseen_states(seen: list[Indices], sizes: Sequence[int]) -> Iterator[tuple[int, str]]:
    for j, (states, size) in enumerate(zip(seen, sizes, strict=True)):
        if len(states) == 0:
            yield j, "is missing in every pair, and has no weight"
        elif states.tolist() == [0]:
            yield j, "never agrees, and has no weight; check that both files code it alike"
        elif len(states) == 1:
            yield j, "has the same state in every pair, and has no weight"
        elif len(states) < size:
            unseen = ", ".join(str(state) for state in range(size) if state not in states)
            yield j, f"was never seen in state {unseen}, which takes the weight of the state below"


def _group_copies(counts: StateCounts, identifiers: list[int]) -> dict[int, list[int]]:
    """Identifiers that always share their state, under the first of them.

    Copies never disagree with each other, so the solve would otherwise hand them most points.
    """
    groups: dict[int, list[int]] = {}
    for j in identifiers:
        first = next((i for i in groups if _are_copies(counts, i, j)), j)
        groups.setdefault(first, []).append(j)
    return groups


def _are_copies(counts: StateCounts, first: int, second: int) -> bool:
    together = counts.between(first, second)
    return all(
        together.shape == alone.shape and np.allclose(together, alone, rtol=1e-12, atol=0)
        for alone in (counts.between(first, first), counts.between(second, second))
    )
