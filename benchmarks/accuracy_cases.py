"""Files with known matches. Each has an `id` column, and the truth in `person`."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml

from benchmarks import products
from benchmarks.harness import METHOD
from linkage_spark.synthetic import make_registries

SHARED = Path("../shared")
RECORDS = 100_000
SEED = 21

_KINDS = {
    "name": ["first_name", "given_name", "surname"],
    "date": ["dob", "date_of_birth"],
    "postcode": ["postcode"],
    "sex": ["sex", "gender"],
    "code": ["soc_sec_id"],
}
_PRESETS = {column: kind for kind, columns in _KINDS.items() for column in columns}
_SURE = {
    "febrl_names": [["given_name", "date_of_birth"], ["surname", "date_of_birth"]],
    "febrl4": [["soc_sec_id"], ["surname", "date_of_birth"]],
    "historical": [
        ["surname", "dob"],
        ["postcode", "first_name"],
        ["postcode", "surname"],
        ["postcode", "dob"],
    ],
}


class Case(NamedTuple):
    files: list[pd.DataFrame]
    method: dict
    sure: list[list[str]]
    """For Splink's prior: sets of columns whose agreement is nearly always a match."""
    kinds: dict[str, str] = _PRESETS

    @property
    def names(self) -> list[str]:
        return [identifier["name"] for identifier in self.method["identifiers"]]

    @property
    def presets(self) -> dict:
        """A kind for each column that has an obvious one, and no blocking."""
        return {"identifiers": [{"name": n, "kind": self.kinds.get(n)} for n in self.names]}


def published(name: str) -> Case | None:
    """A public data set under its config, or None where the data is absent."""
    path = SHARED / "conf" / f"{name}.yaml"
    if not path.exists():
        return None
    config = yaml.safe_load(path.read_text())
    [secondary] = config["secondaries"]
    files = [
        pd.read_csv(source["path"], dtype=str, skipinitialspace=True, keep_default_na=False)
        for source in (config["primary"], secondary)
    ]
    if name == "febrl4":
        files = [f.assign(id=f.rec_id, person=f.rec_id.str.split("-").str[1]) for f in files]
    return Case(files, {key: secondary[key] for key in ("identifiers", "blocking")}, _SURE[name])


def registries(primary_size: int = RECORDS, **options: float) -> Case:
    tables = make_registries(primary_size, RECORDS, seed=SEED, **options)
    sure = [["first_name", "surname", "dob"], ["first_name", "dob", "postcode"]]
    return Case([table.to_pandas() for table in tables], METHOD, sure)


def catalogues() -> Case:
    files = [table.to_pandas() for table in products.make_catalogues(30_000, seed=SEED)]
    return Case(files, products.METHOD, products.SURE, products.PRESETS)
