"""How often a review's intervals cover the truth: python -m benchmarks.review CONF

Each sample's decisions are the truth's. A few samples go through a real workbook; the rest are
drawn from the same strata's counts, which is the same in distribution and far quicker.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from openpyxl import load_workbook

import linkage_spark
from linkage_spark.maths.review import ReviewEstimates, allocate, estimate_review
from linkage_spark.pipeline.review import export_review, read_review
from linkage_spark.pipeline.session import spark_for
from linkage_spark.stages.evaluate import pairs_by_column
from linkage_spark.stages.review import stratify


def decide_by_truth(path: str, truth: set[tuple[str, str]]) -> ReviewEstimates:
    book = load_workbook(path)
    header, *rows = book["pairs"].values
    first = header.index("primary_id")
    for number, row in enumerate(rows, 2):
        book["pairs"].cell(number, 1, "match" if row[first : first + 2] in truth else "not")
    book.save(path)
    return read_review(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--truth-column", default="person")
    parser.add_argument("--size", type=int, default=400)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--workbooks", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        config = linkage_spark.load_config(arguments.config, [f"output.path={folder}/out"])
        with spark_for(config.tables(), config.output) as spark:
            run = linkage_spark.run(spark, config)
            [(name, result)] = run.secondaries.items()
            sources, secondary = run.reopen(name)
            inputs = list(sources.both(secondary).values())
            listed = pairs_by_column(inputs, [arguments.truth_column] * 2).collect()
            truth = {(str(primary), str(other)) for primary, other in listed}
            stratified, strata = stratify(result.candidates, "probability")
            rows = stratified.select("primary_id", "secondary_id", "stratum").collect()
            sheets = [
                export_review(
                    spark, config, str(Path(folder, f"{seed}.xlsx")), size=arguments.size, seed=seed
                )
                for seed in range(arguments.workbooks)
            ]
        real = [decide_by_truth(path, truth) for path in sheets]
    matches = [row.stratum for row in rows if (str(row[0]), str(row[1])) in truth]
    true = np.array([matches.count(each.name) for each in strata])
    pairs, linked = np.array([s.pairs for s in strata]), np.array([s.linked for s in strata])
    sizes, rng = allocate(pairs, arguments.size), np.random.default_rng(0)
    drawn = [
        estimate_review(
            [
                replace(each, matches=seen, non_matches=size - seen)
                for each, seen, size in zip(strata, sample, sizes, strict=True)
            ]
        )
        for sample in rng.hypergeometric(true, pairs - true, sizes, (arguments.samples, len(sizes)))
    ]
    print("| Measure | True | Mean estimate | Mean width | Covered | Workbooks covered |")
    right = true[linked].sum()
    for name, value in (("precision", right / pairs[linked].sum()), ("recall", right / true.sum())):
        shares = np.array([getattr(each, name) for each in [*drawn, *real]])
        covered = (shares[:, 1] <= value) & (value <= shares[:, 2])
        estimate, lower, upper = shares[: len(drawn)].mean(axis=0)
        print(
            f"| {name} | {value:.4f} | {estimate:.4f} | {upper - lower:.4f} | "
            f"{covered[: len(drawn)].mean():.1%} | {covered[len(drawn) :].sum()} of {len(real)} |"
        )


if __name__ == "__main__":
    main()
