"""The command line."""

from argparse import ArgumentParser
from pathlib import Path

from linkage_spark import __version__
from linkage_spark.cli.simulate import add_simulate_arguments


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="linkage-spark", description="Link registries that share no key, on Spark."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(
        name: str, purpose: str, run_id: str | None = None, select: bool = False
    ) -> ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.add_argument("config", metavar="CONF", help="the YAML config")
        command.add_argument(
            "--set",
            action="append",
            default=[],
            dest="overrides",
            metavar="KEY=VALUE",
            help="override a key of the config, such as output.path=out/test",
        )
        if run_id:
            command.add_argument("--run-id", required=run_id is stage, metavar="ID", help=run_id)
        if select:
            command.add_argument("--secondary", metavar="NAME", help="only this one (default: all)")
        return command

    stage, earlier = "the run that this stage belongs to", "an earlier run (default: the last)"
    demo = commands.add_parser("demo", help="make two small registries and link them")
    demo.add_argument("folder", nargs="?", type=Path, default=Path("out/demo"), help="(out/demo)")
    init = commands.add_parser("init", help="look at two files and write a config that links them")
    init.add_argument("primary", metavar="PRIMARY", help="the file of interest")
    init.add_argument("secondary", metavar="SECONDARY", help="the file to link it to")
    init.add_argument(
        "--to", type=Path, default=Path("job.yaml"), metavar="CONF", help="(job.yaml)"
    )
    init.add_argument("--encoding", default="utf-8", help="of CSV files (utf-8)")
    add("check", "validate the config and inputs, and forecast the pairs", select=True)
    add("run", "run every stage that the config asks for", "name the run, or resume it")
    add("fit", "stage: fit the model", stage, select=True)
    add("link", "stage: score the pairs and decide the links", stage, select=True)
    add("assemble", "stage: write the linked table and publish the run", stage)
    add("estimate", "stage: estimate from the links and publish the run", stage)
    add("report", "stage: write a finished run's report again", stage)
    add_simulate_arguments(
        commands.add_parser("simulate", help="compare the estimators on simulated samples")
    )
    add("weights", "fit only, and show the scaling and Fellegi-Sunter weights", select=True)
    sensitivity = add("sensitivity", "show how other choices change weights and links", select=True)
    sensitivity.add_argument(
        "--variant",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="try this instead of the usual variants, such as identifiers.dob.levels=[1]",
    )
    evaluate = add("evaluate", "measure a run against true links", earlier, select=True)
    truth = evaluate.add_mutually_exclusive_group()
    truth.add_argument("--truth-column", metavar="NAME", help="a column that is equal for matches")
    truth.add_argument("--truth", metavar="PATH", help="a table of primary_id and secondary_id")
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of tables")

    review = add("review", "export pairs for clerical review, or read the decisions back", earlier)
    sheet = review.add_mutually_exclusive_group()
    sheet.add_argument("--sheet", metavar="PATH", help="the .xlsx to write (under output.path)")
    sheet.add_argument("--read", metavar="PATH", help="estimate the errors from a filled-in sheet")
    review.add_argument("--size", type=int, default=400, metavar="N", help="pairs to draw (400)")
    review.add_argument("--seed", type=int, default=0, metavar="N", help="of the sample (0)")
    explain = add("explain", "show why one pair was or was not linked", earlier)
    explain.add_argument("primary_id", metavar="PRIMARY_ID")
    explain.add_argument("secondary_id", metavar="SECONDARY_ID")
    for command in (review, explain):
        command.add_argument("--secondary", metavar="NAME", help="which one, if there are several")
    return parser
