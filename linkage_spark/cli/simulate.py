"""The `simulate` command, which needs no Spark."""

from argparse import ArgumentParser, Namespace

_OPTIONS = [
    ("--pM", "p_match", float, "share of units whose match is among their links (0.8)"),
    ("--pML", "p_best", float, "share of units whose match is their best link (0.8)"),
    ("--q", "q", float, "weight of the best link (0.7)"),
    ("--gamma", "gamma", float, "the noise in y is sigma * x ** gamma (0)"),
    ("--sigma", "sigma", float, "scale of the noise (1.5)"),
    ("--population-size", "population_size", int, "units in the population (5000)"),
    ("--sample-size", "sample_size", int, "units in each sample (100)"),
    ("--samples", "samples", int, "samples to draw (5000)"),
    ("--seed", "seed", int, "of the population and the samples (0)"),
]


def add_simulate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--p",
        type=float,
        nargs=3,
        metavar=("P1", "P2", "P3"),
        help="shares of units with 1, 2 and 3 links (0.2 0.4 0.4)",
    )
    for flag, name, kind, purpose in _OPTIONS:
        metavar = "N" if kind is int else "X"
        parser.add_argument(flag, dest=name, type=kind, metavar=metavar, help=purpose)


def simulation_table(arguments: Namespace) -> str:
    from linkage_spark.maths.survey import simulation  # --help should not wait for SciPy

    given = {name: getattr(arguments, name) for _, name, _, _ in _OPTIONS}
    given["p"] = arguments.p and tuple(arguments.p)
    scenario = simulation.Scenario(**{k: value for k, value in given.items() if value is not None})
    results = simulation.simulate(scenario)
    lines = [
        f"The mean of y = 1 + 5x + e, from {scenario.samples:,} samples of "
        f"{scenario.sample_size:,} in {scenario.population_size:,}",
        f"p = {scenario.p}, pM = {scenario.p_match}, pML = {scenario.p_best}, q = {scenario.q}, "
        f"gamma = {scenario.gamma}, sigma = {scenario.sigma}",
        "",
        "estimator" + "".join(f"{title:>9}" for title in ("bias", "SE", "ESE", "RE", "RMSE")),
    ]
    for label in simulation.LABELS:
        each = results.get(label)
        if not each:
            lines.append(f"{label:9}  too few samples could support it")
            continue
        figures = f"{each.bias:9.4f}{each.se:9.4f}{each.ese:9.4f}{each.re:9.3f}{each.rmse:9.3f}"
        shortfall = f"  in {each.samples:,} samples" if each.samples < scenario.samples else ""
        lines.append(f"{label:9}{figures}{shortfall}")
    key = "ESE is the estimated SE. RE and RMSE are the variance and the MSE over those of ht."
    return "\n".join([*lines, "", key])
