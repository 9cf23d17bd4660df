import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from linkage_spark.errors import FitError
from linkage_spark.maths.bootstrap import GROUPS, replicate_counts
from linkage_spark.maths.counts import StateCounts, cross_tabulate, cross_tabulate_many
from linkage_spark.maths.fellegi_sunter import assumed_matches, fellegi_sunter_weights
from linkage_spark.maths.patterns import distinct_patterns
from linkage_spark.maths.scaling import fit_scaling
from linkage_spark.maths.terms import make_terms, scaling_scores
from tests.known_answers import PAPER_PATTERNS, PAPER_WEIGHTS


def counts_of(states, sizes, repeats=None):
    states = np.asarray(states, np.int8)
    repeats = np.ones(states.shape[1]) if repeats is None else np.asarray(repeats, float)
    return StateCounts(cross_tabulate(states, repeats, sizes), sizes)


def paper_counts():
    return counts_of(np.array(list(np.ndindex(2, 2, 2, 2))).T, [2] * 4, PAPER_PATTERNS)


def random_states(seed, sizes, pairs=400):
    """A mixture of pairs that mostly agree and pairs that mostly do not."""
    random = np.random.default_rng(seed)
    chance = np.where(random.random(pairs) < 0.2, 0.8, 0.25)
    return np.array([random.binomial(size - 1, chance) for size in sizes], np.int8)


@pytest.mark.parametrize(
    ("importance", "expected"),
    [([1] * 4, PAPER_WEIGHTS), ([0.3, 0.3, 0.3, 0.1], [55.4076, 22.8849, 19.8918, 1.8157])],
)
def test_the_papers_weights(importance, expected):
    fit = fit_scaling(paper_counts(), importance)
    assert [table[1] for table in fit.weights] == pytest.approx(expected, abs=1e-4)
    assert fit.diagnostics == []


SHAPES = st.lists(st.sampled_from([(2,), (3,), (4,), (2, 2), (2, 3)]), min_size=2, max_size=4)


@given(st.integers(0, 1000), SHAPES)
def test_equals_direct_minimisation_over_the_pairs(seed, shapes):
    members = iter(random_states(seed, [size for shape in shapes for size in shape], 3000))
    states = [np.ravel_multi_index([next(members) for _ in shape], shape) for shape in shapes]
    sizes = [np.prod(shape) for shape in shapes]

    def rises(x):
        grids = map(np.reshape, split(x), shapes)
        return np.concatenate([np.diff(g, axis=a).ravel() for g in grids for a in range(g.ndim)])

    w = np.random.default_rng(seed).uniform(0.5, 2, len(sizes))
    w /= w.sum()

    def split(x):
        return np.split(x, np.cumsum(sizes)[:-1])

    def discrepancy(x):
        z = np.array([table[row] for table, row in zip(split(x), states, strict=True)])
        return (w @ (z - w @ z) ** 2).mean()

    constraints = [
        {"type": "eq", "fun": lambda x: w @ [table[0] for table in split(x)]},
        {"type": "eq", "fun": lambda x: w @ [table[-1] for table in split(x)] - 1},
        {"type": "ineq", "fun": rises},
    ]
    start = np.concatenate([np.linspace(0, 1, size) for size in sizes])
    best = minimize(discrepancy, start, constraints=constraints, tol=1e-14).x
    expected = [
        100 * share * (table - table[0]) for share, table in zip(w, split(best), strict=True)
    ]
    fitted = fit_scaling(counts_of(states, sizes), w, shapes).weights
    assert np.concatenate(fitted) == pytest.approx(np.concatenate(expected), abs=0.01)


def test_a_better_state_never_weighs_less():
    states = random_states(1, [4, 3, 3], 5000)
    states[0] = np.array([0, 2, 1, 3])[states[0]]
    fit = fit_scaling(counts_of(states, [4, 3, 3]), [1] * 3)
    assert fit.weights[0][1] == fit.weights[0][2]
    assert (0, "has states with equal weights, to keep its states in order") in fit.diagnostics


@pytest.mark.parametrize(
    ("state", "words"), [(-1, "missing in every pair"), (0, "never agrees"), (2, "same state")]
)
def test_a_useless_identifier_changes_nothing_and_is_named(state, words):
    patterns = np.array(list(np.ndindex(2, 2, 2, 2))).T
    states = np.vstack([patterns, np.full(16, state)])
    fit = fit_scaling(counts_of(states, [2, 2, 2, 2, 3], PAPER_PATTERNS), [1] * 5)
    assert [table[-1] for table in fit.weights] == pytest.approx([*PAPER_WEIGHTS, 0], abs=1e-4)
    [(position, message)] = fit.diagnostics
    assert position == 4 and words in message


def test_copies_of_an_identifier_share_its_weight():
    patterns = np.array(list(np.ndindex(2, 2, 2, 2))).T
    fit = fit_scaling(counts_of(patterns[[0, 1, 2, 3, 0]], [2] * 5, PAPER_PATTERNS), [1] * 5)
    half = PAPER_WEIGHTS[0] / 2
    assert [t[1] for t in fit.weights] == pytest.approx([half, *PAPER_WEIGHTS[1:], half], abs=1e-4)
    assert [position for position, _ in fit.diagnostics] == [4]


def test_a_state_never_seen_scores_as_the_one_below():
    states = random_states(2, [3, 3])
    states[0][states[0] == 2] = 3
    fit = fit_scaling(counts_of(states, [4, 3]), [1, 1])
    assert fit.weights[0][2] == fit.weights[0][1] < fit.weights[0][3]
    assert scaling_scores(make_terms([4, 3]), fit.weights, np.int8([[3], [2]])).tolist() == [100]
    assert "never seen in state 2" in fit.diagnostics[0][1]


def test_one_identifier_gets_even_steps_and_none_is_an_error():
    assert fit_scaling(counts_of([[0, 1, 2]], [3]), [1]).weights[0].tolist() == [0, 50, 100]
    with pytest.raises(FitError, match="No identifier"):
        fit_scaling(counts_of([[0, 0], [-1, -1]], [2, 2]), [1, 1])


def test_missing_states_count_as_the_mean_of_random_draws():
    states = np.int8([[0, 0, 0, 1, -1, -1], [0, 1, -1, 1, 1, -1]])
    first, second = np.array([3, 1]) / 4, np.array([1, 3]) / 4
    together = np.array([[1, 1], [0, 1]]) + np.outer([1, 0], second) + np.outer(first, [0, 1])
    together += np.outer(first, second)
    expected = np.block([[np.diag(6 * first), together], [together.T, np.diag(6 * second)]])
    assert counts_of(states, [2, 2]).completed() == pytest.approx(expected)


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(0, 300))
def test_distinct_patterns_equal_numpys(seed, fields, pairs):
    states = np.random.default_rng(seed).integers(-1, 4, (fields, pairs), np.int8)
    patterns, inverse = distinct_patterns(states, [4] * fields)
    assert patterns.T.tolist() == [list(row) for row in sorted(set(map(tuple, states.T.tolist())))]
    assert np.array_equal(patterns[:, inverse], states)


def test_a_sparse_combined_state_counts_as_the_commonest_below_it():
    other = np.array([0, 1] * 4)
    cells, repeats = np.repeat(range(4), 2), np.array([900, 300, 200, 150, 3, 4, 20, 90])
    fit = fit_scaling(counts_of([cells, other], [4, 2], repeats), [1, 1], [(2, 2), (2,)])
    merged = counts_of([np.array([0, 1, 0, 2])[cells], other], [3, 2], repeats)
    expected = fit_scaling(merged, [1, 1]).weights[0]
    assert fit.weights[0] == pytest.approx(expected[[0, 1, 0, 2]])
    assert "seldom or never seen in state 2" in fit.diagnostics[0][1]


def test_the_papers_fellegi_sunter_weights():
    pairs = paper_counts().margins()
    weights = fellegi_sunter_weights(assumed_matches(0.95, pairs), pairs)
    assert [table[1] for table in weights] == pytest.approx([32.05, 27.02, 26.16, 14.77], abs=0.006)


@given(st.integers(0, 1000), st.integers(0, 200))
def test_bootstrap_tables_weigh_each_pair_by_both_its_records(seed, pairs):
    random, sizes = np.random.default_rng(seed), [2, 3]
    states = random.integers(-1, 2, (2, pairs), np.int8)
    left, right = random.integers(0, 9, (2, pairs))
    patterns, inverse = distinct_patterns(states, sizes)
    tables = cross_tabulate_many(patterns, replicate_counts(inverse, left, right, 5, seed), sizes)
    draws = np.random.RandomState(seed).poisson(1, (2, GROUPS, 5))
    for table, times in zip(tables, (draws[0, left] * draws[1, right]).T, strict=True):
        assert np.array_equal(table, np.triu(counts_of(states, sizes, times).table))
