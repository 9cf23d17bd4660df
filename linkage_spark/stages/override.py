"""Applies clerical decisions: pairs that must be linked, and pairs that must not."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from linkage_spark.kernel.arrays import to_numpy, whole
from linkage_spark.kernel.contest import FORCED, reserve
from linkage_spark.kernel.hashing import mix
from linkage_spark.kernel.parcels import Parcel
from linkage_spark.kernel.records import SIDES, hash_ids
from linkage_spark.kernel.scoring import PAIRS, PRUNED, Scorer
from linkage_spark.stages.census import Census
from linkage_spark.stages.exchange import map_parcels
from linkage_spark.stages.listed import ID_COLUMNS, match_ids, score_listed
from linkage_spark.stages.prepare import Input, Records

log = logging.getLogger("linkage_spark")


class Overrides(NamedTuple):
    """Pairs of ids as text. A review sheet is small enough for the driver."""

    origin: str
    matches: list[tuple[str, str]]
    non_matches: list[tuple[str, str]]


def apply_overrides(
    scored: DataFrame,
    overrides: Overrides,
    records: Records,
    census: Census,
    scorer: Scorer,
    one_to_one: bool,
    settled: DataFrame | None,
) -> DataFrame:
    # Two matches for one record are duplicates in the other file, and a clerk has not chosen one.
    uses = [Counter(pair[side] for pair in overrides.matches) for side in range(1 + one_to_one)]
    unique = [
        pair
        for pair in overrides.matches
        if all(n[id] == 1 for n, id in zip(uses, pair, strict=False))
    ]
    if shared := len(overrides.matches) - len(unique):
        log.warning(
            "%s has %d matches that share a record; the model decides those.",
            overrides.origin,
            shared,
        )
    schema = ", ".join(f"{name} string" for name in ID_COLUMNS)
    listed = scored.sparkSession.createDataFrame(unique, schema)
    matches = match_ids(Input(listed, overrides.origin, ID_COLUMNS[0]), records.inputs).dropna()
    present = matches.selectExpr("CAST(primary_id AS string)").collect()
    if gone := len(unique) - len(present):
        log.warning("%s has %d match(es) whose records are gone.", overrides.origin, gone)
    decided = hash_ids(SIDES[0], pa.array([row[0] for row in present], pa.string()))
    rejected = mix(
        *(
            hash_ids(side, pa.array([pair[n] for pair in overrides.non_matches], pa.string()))
            for n, side in enumerate(SIDES)
        )
    )

    def withdraw(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for kind, table, _ in parcels:
            table = table.filter(~np.isin(to_numpy(table["primary_hash"]), decided))
            if kind == PAIRS:
                pairs = mix(to_numpy(table["primary_hash"]), to_numpy(table["secondary_hash"]))
                out = np.isin(pairs, rejected)
                yield Parcel(PRUNED, table.select(["primary_id", "primary_hash"]).filter(out))
                table = table.filter(~out)
            yield Parcel(kind, table)

    def force(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for table in (parcel.table for parcel in parcels if parcel.kind == PAIRS):
            yield Parcel(FORCED, table)
            if one_to_one:
                yield reserve(whole(table["secondary_id"]))

    if settled is not None:
        matches = matches.join(settled, "primary_id", "left_anti")
    forced = score_listed(matches, records, census, replace(scorer, least_score=0))
    return map_parcels(scored, withdraw).union(map_parcels(forced, force))
