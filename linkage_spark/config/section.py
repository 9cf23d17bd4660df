"""The base of every part of the config, and the wording of its faults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from linkage_spark.errors import ConfigError

_SHOWN_FAULTS = 100

Location = tuple[str | int, ...]
Fault = tuple[Location, str]
Raw = Mapping[str, Any]

T = TypeVar("T")
S = TypeVar("S", bound="Section")

Text = Annotated[str, Field(min_length=1)]
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]

_SCALARS: dict[type, TypeAdapter] = {
    kind: TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)) for kind in (bool, int, float)
}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @classmethod
    def cross_check(cls, raw: Raw) -> Iterator[Fault]:
        """Faults between keys. It sees the unchecked input, so other faults cannot hide these.

        Its own flags and numbers come as the section will hold them: `yes` as True, "80" as 80.
        """
        yield from ()

    @classmethod
    def parse(cls: type[S], raw: Any, origin: str) -> S:
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            faults = [(fault["loc"], fault["msg"]) for fault in error.errors()]
            raise ConfigError(describe_faults(origin, faults)) from None

    @model_validator(mode="wrap")
    @classmethod
    def _gather_faults(cls, raw: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        faults: list[Fault] = []
        is_oversized = False  # comparing the entries of a huge list would take minutes
        try:
            section = handler(raw)
        except ValidationError as error:
            is_oversized = any(fault["type"] == "too_long" for fault in error.errors())
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            faults += [
                (fault["loc"], reword(fault, keys))
                for fault in error.errors()
                if not _is_short_through_faults(fault)
            ]
        if isinstance(raw, Mapping) and not is_oversized:
            faults += cls.cross_check(_with_scalars_read(cls, raw))
        if faults:
            details = [
                InitErrorDetails(
                    type=PydanticCustomError("fault", "{text}", {"text": text}), loc=at, input=None
                )
                for at, text in faults
            ]
            raise ValidationError.from_exception_data(cls.__name__, details)
        return section


def _with_scalars_read(section: type[Section], raw: Raw) -> Raw:
    read = dict(raw)
    for name, field in section.model_fields.items():
        key = field.alias or name
        for kind, reader in _SCALARS.items():
            if key in raw and field.annotation in (kind, kind | None):
                with suppress(ValidationError):  # the field reports it
                    read[key] = reader.validate_python(raw[key])
    return read


def _is_short_through_faults(fault: ErrorDetails) -> bool:
    """Pydantic does not count a list's faulty entries towards its length."""
    return fault["type"] == "too_short" and len(fault["input"]) >= fault["ctx"]["min_length"]


def reword(fault: ErrorDetails, keys: Iterable[str]) -> str:
    """One of pydantic's messages, in the terms of a YAML file."""
    if fault["type"] == "extra_forbidden":
        return f"unknown key. {suggest(str(fault['loc'][-1]), keys)}"
    plain = {
        "missing": "this key is required.",
        "model_type": "should be a mapping of keys to values.",
        "tuple_type": "should be a list.",
        "too_short": "has too few entries." if fault["input"] else "should not be empty.",
        "string_too_short": "should not be empty.",
        "too_long": f"has more than the limit of {fault.get('ctx', {}).get('max_length')} entries.",
    }
    text = plain.get(fault["type"], fault["msg"])
    text = text.removeprefix("Value error, ").removeprefix("Input ")
    return text if text.endswith((".", "?")) else f"{text}."


def suggest(given: str, choices: Iterable[str]) -> str:
    """
    >>> suggest("jaro_winker", ["exact", "jaro_winkler"])
    'Did you mean "jaro_winkler"?'
    >>> suggest("soundex", ["exact", "jaro_winkler"])
    'Choose from: exact, jaro_winkler.'
    """
    choices = list(choices)
    close = get_close_matches(given.lower(), choices, n=1, cutoff=0.75)
    if close:
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(choices)}." if choices else "Remove it."


def describe_faults(origin: str, faults: list[Fault]) -> str:
    lines = [f"{origin} has {len(faults)} problem{'s' if len(faults) > 1 else ''}:"]
    for location, text in faults[:_SHOWN_FAULTS]:
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
        lines.append(f"  {key.lstrip('.')}: {text}" if key else f"  {text}")
    if len(faults) > _SHOWN_FAULTS:
        lines.append(f"  and {len(faults) - _SHOWN_FAULTS:,} more.")
    return "\n".join(lines)


def as_raw(section: Any) -> Raw:
    """A section of unchecked input. Anything else counts as empty."""
    section = section.model_dump() if isinstance(section, BaseModel) else section
    return section if isinstance(section, Mapping) else {}


def listed(entry: Any) -> Sequence[Any]:
    """A list of unchecked input. Anything else counts as empty."""
    return entry if isinstance(entry, list | tuple) else []


def entries(raw: Raw, key: str) -> list[Raw]:
    return [as_raw(item) for item in listed(raw.get(key))]


def repeated_names(raw: Raw, key: str) -> Iterator[Fault]:
    """Names that differ only in case, or in - and _, would clash as tables and columns."""
    seen = set()
    for position, entry in enumerate(entries(raw, key)):
        name = str(entry.get("name", position))
        if name.lower().replace("-", "_") in seen:
            yield (key, position, "name"), f'"{name}" is used twice. Give each its own name.'
        seen.add(name.lower().replace("-", "_"))
