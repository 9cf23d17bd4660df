"""Linkage mistakes beside Splink's, and the truth of the probabilities.

python -m benchmarks.accuracy [published] [generated] [overlap]
"""

import argparse
import tempfile
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

import linkage_spark
from benchmarks import accuracy_cases as cases
from benchmarks import splink_peer
from benchmarks.accuracy_cases import Case
from linkage_spark.pipeline.session import start_local

BANDS = [0.5, 0.7, 0.9, 0.99, 1]
# Ten times the speed benchmark's, so that Splink sees the rare states.
SPLINK_TRAINING_PAIRS = 1e7

PUBLISHED = {
    name: partial(cases.published, name) for name in ("febrl_names", "historical", "febrl4")
}
GENERATED = {
    "Registries": cases.registries,
    "Registries, 3 times the faults": partial(cases.registries, primary_noise=3, secondary_noise=3),
    "Product catalogues": cases.catalogues,
}
OVERLAPS = {
    **{f"{p}% overlap": partial(cases.registries, overlap=p / 100) for p in (0, 5, 30, 70, 100)},
    "Primary a hundredth the size": partial(cases.registries, cases.RECORDS // 100),
}


@cache
def spark() -> SparkSession:
    return start_local({"spark.sql.execution.arrow.pyspark.enabled": "true"})


def marked(case: Case, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs, with a column that says which are true."""
    primary, secondary = (file.set_index("id").person for file in case.files)
    return pairs.assign(true=pairs.primary_id.map(primary) == pairs.secondary_id.map(secondary))


def matches(case: Case) -> int:
    primary, secondary = case.files
    return int(primary.person.isin(secondary.person).sum())


def f1(case: Case, links: pd.DataFrame) -> float:
    return 2 * marked(case, links).true.sum() / max(len(links) + matches(case), 1)


def our_links(case: Case, settings: dict) -> tuple[pd.DataFrame, float]:
    """The links, and the fit's expected number of matches."""
    frames = [spark().createDataFrame(file[["id", *case.names]]) for file in case.files]
    with linkage_spark.link(*frames, settings) as result:
        links = result.links.select("primary_id", "secondary_id", "probability").toPandas()
        return links, result.model.calibration.expected_matches


def splink_links(case: Case, term_frequency: bool) -> pd.DataFrame:
    """Splink on values cleaned as ours are, made one-to-one by taking the likeliest pairs first."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [str(Path(scratch, f"{name}.parquet")) for name in ("a", "b", "pairs")]
        for file, path in zip(case.files, paths, strict=False):
            values = file[case.names].apply(lambda column: column.str.lower())
            values = values.replace(r"[\W_]", "", regex=True)
            values.mask(values == "").assign(id=file.id).to_parquet(path)
        tables = splink_peer.duckdb_tables(paths[:2], Path(scratch))
        linker = splink_peer.train(
            tables,
            case.method,
            case.sure,
            term_frequency=term_frequency,
            training_pairs=SPLINK_TRAINING_PAIRS,
        )
        linker.inference.predict(threshold_match_probability=0.01).to_parquet(paths[2])
        pairs = pd.read_parquet(paths[2], columns=["id_l", "id_r", "match_weight"])
    pairs = pairs.sort_values(["match_weight", "id_l", "id_r"], ascending=False)
    taken = [pairs[:0]]
    while len(pairs):
        best = pairs[~pairs.id_l.duplicated() & ~pairs.id_r.duplicated()]
        pairs = pairs[~pairs.id_l.isin(best.id_l) & ~pairs.id_r.isin(best.id_r)]
        taken.append(best)
    return pd.concat(taken).rename(columns={"id_l": "primary_id", "id_r": "secondary_id"})


def f1_in_hindsight(case: Case, links: pd.DataFrame) -> float:
    """At the threshold that the truth shows to be best, so Splink's prior does not matter."""
    by_weight = marked(case, links).groupby("match_weight").true.agg(["sum", "size"])
    above = by_weight[::-1].cumsum()
    return (2 * above["sum"] / (above["size"] + matches(case))).max()


def blocked_matches(case: Case) -> int:
    """The true matches that share a key in some pass. Generated values need no cleaning."""
    pairs = case.files[0].merge(case.files[1], on="person", suffixes=("", "_b"))
    found = [
        np.all([pairs[key].notna() & (pairs[key] == pairs[f"{key}_b"]) for key in keys], axis=0)
        for keys in case.method["blocking"]
    ]
    return int(np.any(found, axis=0).sum())


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def compare(makers: dict) -> None:
    header(
        "Data",
        "Splink",
        "With term frequency",
        "In hindsight",
        "Ours",
        "Errors",
        "Presets",
        "Errors",
    )
    for name, make in makers.items():
        if (case := make()) is None:
            row(name, f"skipped: not in {cases.SHARED}")
            continue
        runs = [splink_links(case, term_frequency) for term_frequency in (False, True)]
        theirs = [f1(case, links[links.match_weight >= 0]) for links in runs]
        hindsight = max(f1_in_hindsight(case, links) for links in runs)
        cells = [f"{score:.4f}" for score in (*theirs, hindsight)]
        for settings in (case.method, case.presets):
            score = f1(case, our_links(case, settings)[0])
            cells += [f"{score:.4f}", f"{(1 - score) / max(1 - max(theirs), 1e-9):.2f}"]
        row(name, *cells)


def calibration(makers: dict) -> None:
    bands = [f"{low} to {high}" for low, high in pairwise(BANDS)]
    header("Data", "Matches among candidates", "Expected", "Links", "F1", *bands)
    for name, make in makers.items():
        case = make()
        links, expected = our_links(case, case.method)
        links = marked(case, links)
        groups = links.groupby(
            pd.cut(links.probability, BANDS, include_lowest=True), observed=False
        )
        table = groups.agg(said=("probability", "mean"), right=("true", "mean"), n=("true", "size"))
        cells = [
            f"{band.said:.3f} / {band.right:.3f} ({band.n:,})" if band.n else "none"
            for band in table.itertuples()
        ]
        counts = (f"{count:,.0f}" for count in (blocked_matches(case), expected, len(links)))
        row(name, *counts, f"{f1(case, links):.4f}" if matches(case) else "", *cells)


def main() -> None:
    parts = {
        "published": partial(compare, PUBLISHED),
        "generated": partial(compare, GENERATED),
        "overlap": partial(calibration, OVERLAPS),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all of them by default")
    chosen = parser.parse_args().parts or list(parts)
    if not set(chosen) <= set(parts):
        parser.error(f"choose from: {', '.join(parts)}")
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
