"""The `review` and `explain` commands. Their imports wait, so that `--help` need not."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from linkage_spark.config.job import Config

_RUN = "an earlier run (default: the last)"


def add_signoff_commands(add: Callable[..., ArgumentParser]) -> None:
    review = add("review", "export pairs for clerical review, or read the decisions back", _RUN)
    sheet = review.add_mutually_exclusive_group()
    sheet.add_argument("--sheet", metavar="PATH", help="the .xlsx to write (under output.path)")
    sheet.add_argument("--read", metavar="PATH", help="estimate the errors from a filled-in sheet")
    review.add_argument("--size", type=int, default=400, metavar="N", help="pairs to draw (400)")
    review.add_argument("--seed", type=int, default=0, metavar="N", help="of the sample (0)")
    explain = add("explain", "show why one pair was or was not linked", _RUN)
    explain.add_argument("primary_id", metavar="PRIMARY_ID")
    explain.add_argument("secondary_id", metavar="SECONDARY_ID")
    for command in (review, explain):
        command.add_argument("--secondary", metavar="NAME", help="which one, if there are several")


def _review(spark: "SparkSession", config: "Config", arguments: Namespace) -> str:
    from linkage_spark.pipeline.review import export_review, read_review
    from linkage_spark.storage.paths import Resolver

    if arguments.read:
        return str(read_review(Resolver.of(spark)(arguments.read)))
    path = export_review(
        spark,
        config,
        arguments.sheet,
        size=arguments.size,
        seed=arguments.seed,
        run_id=arguments.run_id,
        name=arguments.secondary,
    )
    return (
        f"Wrote {path}\nIt holds identifiers from both files, so keep it as safe as they are.\n"
        f"Fill in its decisions, then run: linkage-spark review {arguments.config} --read {path}"
    )


def _explain(spark: "SparkSession", config: "Config", arguments: Namespace) -> str:
    from linkage_spark.pipeline.explanation import explain

    ids = arguments.primary_id, arguments.secondary_id
    return str(explain(spark, config, *ids, run_id=arguments.run_id, name=arguments.secondary))


COMMANDS: dict[str, Callable[["SparkSession", "Config", Namespace], str]] = {
    "review": _review,
    "explain": _explain,
}
