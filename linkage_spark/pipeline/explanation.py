"""Explains what a run made of one pair. It gives states and ids, never an identifier's value."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from linkage_spark.config.columns import quote
from linkage_spark.config.job import Config, Secondary
from linkage_spark.config.settings import format_key
from linkage_spark.errors import InputError
from linkage_spark.kernel.fields import bind_records
from linkage_spark.kernel.frequencies import frequency_columns
from linkage_spark.kernel.keys import Pass, pass_keys
from linkage_spark.kernel.parcels import Parcel
from linkage_spark.kernel.records import SIDES
from linkage_spark.maths.assignment import ODDS_FLOOR
from linkage_spark.maths.attribution import share_out
from linkage_spark.maths.patterns import MISSING, Floats, States
from linkage_spark.pipeline.linker import Linker
from linkage_spark.pipeline.results import Run
from linkage_spark.pipeline.review import open_secondary
from linkage_spark.stages.exchange import collect
from linkage_spark.stages.listed import ID_COLUMNS, map_pairs, match_ids
from linkage_spark.stages.prepare import Input
from linkage_spark.storage.faults import input_faults

Records = tuple[pa.Table, pa.Table]
"""The cleaned primary record and the cleaned secondary one."""


class PassOutcome(NamedTuple):
    keys: list[str]
    obstacles: list[str]
    """Why the pass does not make the pair. None are listed if it does."""


@dataclass(frozen=True)
class Explanation:
    verdict: str
    candidate: bool
    linked: bool
    probability: float | None
    """After the contest with other candidates. None if the pair took no part in it."""
    states: dict[str, str]
    score_parts: dict[str, float]
    base_log_odds: float | None
    """If every identifier that is not missing disagreed. None without probabilities."""
    log_odds_parts: dict[str, float]
    passes: list[PassOutcome]

    @property
    def score(self) -> float:
        return sum(self.score_parts.values())

    @property
    def log_odds(self) -> float | None:
        base = self.base_log_odds
        return None if base is None else base + sum(self.log_odds_parts.values())

    def __str__(self) -> str:
        has_odds = self.base_log_odds is not None
        rows = [("identifier", "state", "points", "odds" * has_odds)]
        if self.base_log_odds is not None:
            rows.append(("(if all disagreed)", "", "0.00", _odds(self.base_log_odds)))
        for name in self.states | self.score_parts:
            points = f"{self.score_parts[name]:.2f}" if name in self.score_parts else ""
            part = self.log_odds_parts.get(name)
            factor = "" if part is None else f"x {_odds(part)}"
            rows.append((name, self.states.get(name, "combined"), points, factor))
        total = "" if self.log_odds is None else _odds(self.log_odds)
        rows.append(("total", "", f"{self.score:.2f}", total))
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{a:{first}}  {b:{second}}  {c:>7}  {d:>14}".rstrip() for a, b, c, d in rows]
        if has_odds:
            lines.append("These odds are the pair's own, before it competes with other candidates.")
        passes = [
            f"pass {number}, {' + '.join(keys) or 'all pairs'}: "
            + ("; ".join(obstacles) or "makes the pair")
            for number, (keys, obstacles) in enumerate(self.passes, 1)
        ]
        return "\n\n".join(filter(None, [self.verdict, "\n".join(lines), "\n".join(passes)]))


@input_faults()
def explain(
    spark: SparkSession,
    config: Config,
    primary_id: object,
    secondary_id: object,
    *,
    run_id: str | None = None,
    name: str | None = None,
) -> Explanation:
    """Any pair can be explained, candidate or not. Ids are matched as text."""
    run, name = open_secondary(spark, config, run_id, name)
    sources, secondary = run.reopen(name)
    model, inputs = run.secondaries[name].model, sources.both(secondary)
    ids = str(primary_id), str(secondary_id)
    primary, other = map(_find_record, inputs.values(), ids, ID_COLUMNS)
    # Whole files are cleaned, as a date's order and a value's rarity depend on the rest.
    with sources.linker(secondary, model) as linker:
        found = collect(
            map_pairs(
                primary.crossJoin(other), linker.records, lambda *both: map(Parcel, SIDES, both)
            )
        )
        records, row = (found[SIDES[0]], found[SIDES[1]]), np.zeros(1, np.intp)
        states = bind_records(linker.fields, *records)(row, row)[:, 0]
        base, parts = _share_odds(linker, records, states)
        if listed := sources.pairs(secondary):
            passes, compared = [], bool(_only(match_ids(listed, linker.inputs), ids).take(1))
        else:
            passes = list(_pass_outcomes(linker, records))
            compared = any(not each.obstacles for each in passes)
    candidate = _only(run.secondaries[name].candidates, ids).first()
    score_parts = model.score_parts(states.tolist())
    if candidate:
        verdict = _candidate_verdict(run, secondary, candidate, ids)
    elif not compared:
        verdict = "Not a candidate: " + (
            'it is not listed in "pairs".' if listed else "no blocking pass makes this pair."
        )
    else:
        log_odds = None if base is None else base + sum(parts.values())
        verdict = _dropped_verdict(secondary, sum(score_parts.values()), log_odds)
    linked = bool(candidate and candidate.linked)
    return Explanation(
        verdict=verdict if linked else f"{verdict}\n{_primary_outcome(run, secondary, ids[0])}",
        candidate=bool(candidate),
        linked=linked,
        probability=candidate.probability if candidate else None,
        states={
            each.name: "missing" if state == MISSING else each.states[state]
            for each, state in zip(model.identifiers, states, strict=True)
        },
        score_parts=score_parts,
        base_log_odds=base,
        log_odds_parts=parts,
        passes=passes,
    )


def _find_record(source: Input, given: str, column: str) -> DataFrame:
    own = source.column(source.id)
    record = source.frame.where(own.cast("string") == given).select(own.alias(column))
    if not record.take(1):
        raise InputError(
            f'{source.origin} has no record with that "{source.id}". Give the primary\'s id first '
            "and the secondary's second, each as its file has it."
        )
    return record


def _only(pairs: DataFrame, ids: tuple[str, str]) -> DataFrame:
    primary, secondary = (F.col(name).cast("string") for name in ID_COLUMNS)
    return pairs.where((primary == ids[0]) & (secondary == ids[1]))


def _share_odds(
    linker: Linker, records: Records, states: States
) -> tuple[float | None, dict[str, float]]:
    if not linker.model.has_probabilities:
        return None, {}
    shares = np.stack(list(frequency_columns(records[0], linker.census.frequencies).values()))

    def log_odds(patterns: States) -> Floats:
        return linker.model.calibration.log_odds(patterns, shares.repeat(patterns.shape[1], axis=1))

    base, parts = share_out(log_odds, states)
    return base, dict(zip(linker.method.names, parts.tolist(), strict=True))


def _pass_outcomes(linker: Linker, records: Records) -> Iterator[PassOutcome]:
    for parts in linker.passes:
        keys = [format_key(part, linker.method.names) for part in parts]
        causes = [_obstacle((part,), records) for part in parts]
        yield PassOutcome(keys, [f"{k} {c}" for k, c in zip(keys, causes, strict=True) if c])


def _obstacle(key: Pass, records: Records) -> str | None:
    hashes = [pass_keys(record, key, 0).hashes for record in records]
    if lacking := [side for side, own in zip(SIDES, hashes, strict=True) if not len(own)]:
        return f"is missing in the {' and the '.join(lacking)}"
    return None if np.isin(hashes[0], hashes[1]).any() else "differs"


def _candidate_verdict(run: Run, secondary: Secondary, pair: Row, ids: tuple[str, str]) -> str:
    if pair.overridden:
        return "Linked by a reviewer's decision."
    result = run.secondaries[secondary.name]
    by = secondary.decision.measure
    standing = f"its {by} is {pair[by]:.6g} and the threshold is {result.summary.threshold:g}"
    if pair.linked:
        return f"Linked: {standing}."
    lines = [f"A candidate, but not linked: {standing}."]
    if pair.rank > 1:
        lines.append(f"It is number {pair.rank} among the primary record's candidates.")
    if pair.tied:
        lines.append("It is tied with another pair, and a tie is never broken by chance.")
    if secondary.decision.assign == "one_to_one":
        holder = result.links.where(F.col("secondary_id").cast("string") == ids[1]).first()
        if holder:
            lines.append(f"The secondary record is linked to primary record {holder.primary_id}.")
    return "\n".join(lines)


def _dropped_verdict(secondary: Secondary, score: float, log_odds: float | None) -> str:
    decision = secondary.decision
    least = decision.threshold if decision.review is None else decision.review
    faults = {}
    if decision.by == "score":
        faults[f"its score is under {least:g}"] = round(score, 9) < least
    if log_odds is not None:
        faults[f"its odds are under {ODDS_FLOOR:g}"] = log_odds < log(ODDS_FLOOR)
    if all(faults.values()):
        return f"Not a candidate: it was compared, but {' and '.join(faults)}."
    causes = ["a reviewer's decision ruled it out"] * bool(secondary.overrides)
    causes += ["an earlier run had settled the primary record"] * secondary.incremental
    cause = " or ".join(causes) or "the run did not keep it. Run the job again with this version"
    return f"Not a candidate: it is alike enough, but {cause}."


def _primary_outcome(run: Run, secondary: Secondary, primary_id: str) -> str:
    linked = Input(run.linked, "the linked table", run.manifest.config["primary"]["id"])
    record = linked.frame.where(linked.column(linked.id).cast("string") == primary_id)
    [(link, status)] = record.select(
        *(quote(f"{secondary.name}_{suffix}") for suffix in ("id", "status"))
    ).collect()
    if link is None:
        return f"The primary record has no link. Its status is {status}."
    return f"The primary record is linked to secondary record {link}."


def _odds(log_odds: float) -> str:
    odds = exp(log_odds)
    return f"{odds:,.0f}" if 100 <= odds < 1e9 else f"{odds:.3g}"
