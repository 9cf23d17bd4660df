"""Checks that `estimate` and `secondaries` fit together."""

from collections.abc import Iterator

from linkage_spark.config.section import Fault, Raw, as_raw, entries, suggest


def check_estimate(raw: Raw) -> Iterator[Fault]:
    """Faults between `estimate` and `secondaries`, given the whole unchecked config."""
    secondaries = {str(each.get("name")): each for each in entries(raw, "secondaries")}
    estimate = as_raw(raw.get("estimate"))
    impute = as_raw(estimate.get("impute"))
    uses: dict[tuple[str | int, ...], Raw] = {
        ("also", position): entry for position, entry in enumerate(entries(estimate, "also"))
    }
    inherits = bool(impute) and not (impute.get("secondary") or impute.get("links"))
    if inherits or any(estimate.get(key) for key in ("secondary", "links", "x", "categorical")):
        uses[()] = estimate
    if impute and not inherits:
        uses["impute",] = {
            **impute,
            "secondary": impute.get("secondary") or estimate.get("secondary"),
        }
    tabled = set()
    for place, use in uses.items():
        at = ("estimate", *place, "secondary")
        name = str(use.get("secondary") or next(iter(secondaries), ""))
        if not use.get("secondary") and len(secondaries) > 1:
            yield at, f"this key is required. Choose from: {', '.join(secondaries)}."
        elif secondaries and name not in secondaries:
            yield at, f'"{name}" is not a secondary. {suggest(name, secondaries)}'
        elif secondaries and not use.get("links") and not secondaries[name].get("identifiers"):
            yield at, f'"{name}" has no "identifiers" to link by. Add them, or give "links".'
        tabled.add(name)
    for position, entry in enumerate(entries(raw, "secondaries")):
        if entry and not entry.get("identifiers") and str(entry.get("name")) not in tabled:
            at = ("secondaries", position, "identifiers")
            yield at, 'this key is required, unless "estimate.links" brings the links.'
