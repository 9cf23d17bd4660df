"""Writes two small generated registries and a config that links them."""

from pathlib import Path

import yaml
from pyarrow import csv

from linkage_spark.errors import OutputError
from linkage_spark.synthetic import make_registries

_MARK = "# Written by `linkage-spark demo`. The people in these files are generated.\n"
_METHOD = """
identifiers:
  - {name: first_name, kind: name}
  - {name: surname, kind: name}
  - {name: dob, kind: date}
  - {name: postcode, kind: postcode}
  - {name: town}
  - {name: sex, kind: sex}
transfer: [income]
truth: {column: person}
"""


def write_demo(folder: Path) -> Path:
    """Returns the path of the config."""
    config = folder / "demo.yaml"
    ours = config.is_file() and config.read_text().startswith(_MARK)
    if not ours and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise OutputError(f"{folder} holds other files. Give the demo an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    survey, register = (
        {"name": name, "path": (folder / f"{name}.csv").as_posix(), "id": "id"}
        for name in ("survey", "register")
    )
    job = {
        "primary": survey,
        "secondaries": [register | yaml.safe_load(_METHOD)],
        "output": {"path": (folder / "output").as_posix(), "format": "csv"},
    }
    config.write_text(_MARK + yaml.safe_dump(job, sort_keys=False, default_flow_style=None))
    for source, table in zip((survey, register), make_registries(5_000, 20_000), strict=True):
        csv.write_csv(table, source["path"])
    return config
