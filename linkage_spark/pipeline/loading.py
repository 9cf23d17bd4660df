"""Loads a config. It needs no Spark, so a faulty one is refused at once."""

from collections.abc import Sequence
from os import PathLike

from linkage_spark.config.job import Config
from linkage_spark.config.parsing import parse_config
from linkage_spark.errors import ConfigError
from linkage_spark.storage import files


def load_config(path: str | PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """Each override is `KEY=VALUE`, as after `--set`."""
    return parse_config(files.read_text(str(path), ConfigError), str(path), overrides)
