"""Chooses blocking passes where the config gives none."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from linkage_spark.config.settings import Method
from linkage_spark.errors import LimitError
from linkage_spark.kernel.arrays import encode, null_where, to_numpy
from linkage_spark.kernel.hashing import NO_KEY, in_sample
from linkage_spark.kernel.keys import KeyPart, Pass, first_hashes
from linkage_spark.kernel.parcels import Parcel
from linkage_spark.kernel.records import SIDES, id_hashes
from linkage_spark.maths.pass_choice import KeyOption, choose_passes, pair_target
from linkage_spark.stages.exchange import collect, map_parcels
from linkage_spark.stages.prepare import Records

_SAMPLED_RECORDS = 20_000
# The choice rests on a sample, so it leaves room under the budget.
_SHARE_OF_BUDGET = 0.8


def automatic_passes(records: Records, method: Method) -> list[Pass]:
    sizes = {side: records.size(side) for side in SIDES}
    primary, secondary = sizes.values()
    budget = method.pair_budget(records.total)
    if primary * secondary <= min(pair_target(primary, secondary), budget):
        return [()]
    parts = [
        KeyPart(j, derivation)
        for j, identifier in enumerate(method.identifiers)
        for derivation in (None, *identifier.preset.derived_keys)
    ]

    def hash_sample(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        for side, table, _ in parcels:
            sample = table.filter(in_sample(id_hashes(table), _SAMPLED_RECORDS / sizes[side]))
            yield Parcel(side, pa.table({str(part): first_hashes(sample, part) for part in parts}))

    samples = collect(map_parcels(records.parcels, hash_sample))
    left, right = (samples[side] for side in SIDES)
    options = []
    for part, hashes in zip(parts, pa.concat_tables([left, right]).columns, strict=True):
        codes, _ = encode(null_where(hashes, pa.array(to_numpy(hashes) == NO_KEY)))
        derived = part.derivation is not None
        options.append(KeyOption(part.field, derived, codes[: len(left)], codes[len(left) :]))
    target = min(pair_target(primary, secondary), _SHARE_OF_BUDGET * budget)
    chosen = choose_passes(options, primary, secondary, target)
    if not chosen:
        raise LimitError(
            f"No keys made from these identifiers keep the pairs under {target:,.0f}. Add an "
            'identifier that tells more records apart, or give the passes in "blocking".'
        )
    return [tuple(parts[option] for option in choice) for choice in chosen]
