"""The simulation study of Zhang's paper, run on the estimators that real jobs use."""

from dataclasses import dataclass, replace

import numpy as np

from linkage_spark.errors import ConfigError, FitError
from linkage_spark.maths.patterns import Flags, Floats, Indices
from linkage_spark.maths.survey.design import Design
from linkage_spark.maths.survey.estimators import Estimator, Greg, build
from linkage_spark.maths.survey.links import Linked, Links, link_weights

LABELS = ("ht", "ideal", "sub", "pi-m", "pi-q", "sbl", "sri", "sls")
MAX_POPULATION = 10_000_000
_NAMES = ["x"]


@dataclass(frozen=True)
class Scenario:
    p: tuple[float, ...] = (0.2, 0.4, 0.4)
    """The shares of units with one link, two links and so on."""
    p_match: float = 0.8
    """The share of units whose match is among their links."""
    p_best: float = 0.8
    """The share of units whose match is their best link."""
    q: float = 0.7
    gamma: float = 0.0
    sigma: float = 1.5
    population_size: int = 5000
    sample_size: int = 100
    samples: int = 5000
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "p should be shares that sum to 1": min(self.p) >= 0 and abs(sum(self.p) - 1) < 1e-6,
            "the shares should satisfy p1 <= pML <= pM <= 1": (
                self.p[0] <= self.p_best <= self.p_match <= 1
            ),
            "q should be above 0 and at most 1": 0 < self.q <= 1,
            "gamma should be from 0 to 1": 0 <= self.gamma <= 1,
            "sigma should be positive": 0 < self.sigma < np.inf,
            "the sample should have at least 3 units, and fewer than the population": (
                3 <= self.sample_size < self.population_size
            ),
            f"the population should be larger than p is long, and at most {MAX_POPULATION:,}": (
                len(self.p) < self.population_size <= MAX_POPULATION
            ),
            "there should be at least 2 samples": self.samples >= 2,
            "the seed should not be negative": self.seed >= 0,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ConfigError(f"In the simulation, {'; '.join(broken)}.")


@dataclass(frozen=True)
class Performance:
    """Of an estimator of the mean. `re` and `rmse` are its variance and MSE over those of `ht`."""

    bias: float
    se: float
    ese: float
    re: float
    rmse: float
    samples: int
    """Those in which it could be computed."""


def simulate(scenario: Scenario) -> dict[str, Performance]:
    """An estimator that fewer than two samples could support is left out."""
    rng, size = np.random.default_rng(scenario.seed), scenario.population_size
    x = rng.random((size, 1))
    y = 1 + 5 * x[:, 0] + scenario.sigma * x[:, 0] ** scenario.gamma * rng.standard_normal(size)
    equally, by_q = _link_population(rng, scenario, x)
    design, constants = Design.simple(scenario.sample_size, size), np.ones(scenario.sample_size)
    centred = x - x.mean()

    def estimator_for(label: str, units: Indices, linked: Linked) -> Estimator:
        if label == "ideal":
            return Greg(design, constants, centred[units], _NAMES)
        if label == "pi-q":
            linked = replace(linked, incident=by_q[units])
        return build(label.partition("-")[0], design, constants, [linked])

    results: dict[str, list[tuple[float, float]]] = {label: [] for label in LABELS}
    for _ in range(scenario.samples):
        units = rng.choice(size, scenario.sample_size, replace=False)
        linked, outcome = equally.take(units), y[units] / size
        for label, found in results.items():
            try:
                estimator = estimator_for(label, units, linked)
            except FitError:
                continue
            variance = estimator.variance(estimator.influence(outcome))
            found.append((float(estimator.weights @ outcome), variance))
    plain = np.array(results["ht"])[:, 0] - y.mean()
    return {
        label: _performance(np.array(found), y.mean(), plain)
        for label, found in results.items()
        if len(found) > 1
    }


def draw_links(rng: np.random.Generator, scenario: Scenario) -> tuple[Indices, Indices, Flags]:
    """Each link's unit and record, and whether it is the best. Unit i matches record i."""
    size, most = scenario.population_size, len(scenario.p)
    edges = np.round(np.cumsum(scenario.p)[:-1] * size)
    counts = 1 + np.searchsorted(edges, rng.permutation(size), side="right")
    # Units with one link come first in the queue for a match, and then for a correct best link.
    place = np.argsort(np.lexsort((rng.random(size), counts > 1)))
    has_match = (place < round(scenario.p_match * size)) | (counts == 1)
    is_best_right = (place < round(scenario.p_best * size)) | (counts == 1)
    offsets, clashing = np.zeros((size, most), dtype=np.intp), np.arange(size)
    while len(clashing):
        offsets[clashing] = rng.integers(1, size, (len(clashing), most))
        clashing = clashing[(np.diff(np.sort(offsets[clashing])) == 0).any(axis=1)]
    offsets[has_match, 0] = 0
    unit, slot = np.nonzero(np.arange(most) < counts[:, None])
    return unit, (unit + offsets[unit, slot]) % size, slot == np.where(is_best_right, 0, 1)[unit]


def _link_population(
    rng: np.random.Generator, scenario: Scenario, x: Floats
) -> tuple[Linked, Floats]:
    """With incidence weights of 1/m, and the incident values with q on each record's match."""
    unit, record, is_best = draw_links(rng, scenario)
    links = Links(len(x), unit, is_best.astype(float), x[record])
    favoured = np.where(unit == record, 1.0, rng.random(len(unit)))
    incidence = link_weights(record, favoured, "equal"), x[np.unique(record)].sum(axis=0)
    linked = Linked.of(links, _NAMES, x.mean(axis=0), "best", scenario.q, incidence=incidence)
    return linked, links.add_up(link_weights(record, favoured, "best", scenario.q))


def _performance(found: Floats, truth: float, plain_errors: Floats) -> Performance:
    errors, variances = found[:, 0] - truth, found[:, 1]
    return Performance(
        bias=float(errors.mean()),
        se=float(errors.std(ddof=1)),
        ese=float(np.sqrt(variances.mean())),
        re=float(errors.var(ddof=1) / plain_errors.var(ddof=1)),
        rmse=float(np.mean(errors**2) / np.mean(plain_errors**2)),
        samples=len(errors),
    )
