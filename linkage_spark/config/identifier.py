"""One identifier: where its values are, and how they are cleaned and compared."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, PositiveFloat, ValidationError

from linkage_spark.config.presets import PRESETS, Preset
from linkage_spark.config.section import Fault, OneOrMore, Raw, Section, Text, reword, suggest
from linkage_spark.kernel.cleaning.column import Style
from linkage_spark.kernel.comparators import Comparator, comparator_names, find_comparator


class Identifier(Section):
    name: Text
    column: OneOrMore[Text] | None = Field(None, min_length=1)
    secondary_column: OneOrMore[Text] | None = Field(None, min_length=1)
    kind: str | None = None
    compare: str | None = None
    levels: tuple[float, ...] | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    clean: Style | None = None
    missing: OneOrMore[str] = ()
    list_separator: Text | None = None
    swap_with: Text | None = None
    nicknames: Text | None = None
    weight: PositiveFloat = 1

    @property
    def preset(self) -> Preset:
        return PRESETS[self.kind] if self.kind else Preset()

    @property
    def comparator(self) -> Comparator:
        return _make_comparator(dict(self))

    @property
    def style(self) -> Style:
        needed: Any = self.comparator.cleaning
        return (self.clean or self.preset.clean) if needed == "text" else needed

    def columns(self, in_primary: bool) -> tuple[str, ...]:
        return (None if in_primary else self.secondary_column) or self.column or (self.name,)

    @classmethod
    def cross_check(cls, raw: Raw) -> Iterator[Fault]:
        kind, compare = raw.get("kind"), raw.get("compare")
        if kind is not None and str(kind) not in PRESETS:
            yield ("kind",), f'no kind "{kind}". {suggest(str(kind), PRESETS)}'
        elif compare is not None and compare not in comparator_names():
            yield (
                ("compare",),
                f'no comparator "{compare}". {suggest(str(compare), comparator_names())}',
            )
        elif isinstance(raw.get("options", {}), dict) and isinstance(
            raw.get("levels") or [], list | tuple
        ):
            yield from _check_comparator(raw)


def _comparator_class(raw: Raw) -> type[Comparator]:
    return find_comparator(raw.get("compare") or PRESETS.get(raw.get("kind", ""), Preset()).compare)


def _make_comparator(raw: Raw) -> Comparator:
    preset, comparator = PRESETS.get(raw.get("kind", ""), Preset()), _comparator_class(raw)
    levels = raw.get("levels")
    if levels is None and comparator.name == preset.compare:
        levels = preset.levels
    return comparator.model_validate(
        raw.get("options", {}) | ({} if levels is None else {"levels": levels})
    )


def _check_comparator(raw: Raw) -> Iterator[Fault]:
    comparator = _comparator_class(raw)
    try:
        _make_comparator(raw)
    except ValidationError as error:
        for fault in error.errors():
            if fault["loc"][:1] != ("levels",):
                options = [name for name in comparator.model_fields if name != "levels"]
                yield ("options", *fault["loc"]), reword(fault, options)
            elif fault["type"] == "extra_forbidden":
                yield (
                    ("levels",),
                    f'"{comparator.name}" has no levels. Set "compare" or remove them.',
                )
            else:
                yield fault["loc"], reword(fault, [])
    if comparator.cleaning != "text":
        for key in ("clean", "nicknames", "swap_with"):
            if raw.get(key) not in (None, comparator.cleaning):
                yield (key,), f'does not apply to "{comparator.name}". Remove it.'
    elif raw.get("swap_with") and comparator.name == "exact":
        yield ("swap_with",), 'needs a partial state to put swaps in. Set "compare" or "kind".'
