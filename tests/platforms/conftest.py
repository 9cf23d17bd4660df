import pytest
import yaml

from tests.jobs import IDENTIFIERS, METHOD, REGISTER, SURVEY, write_config, write_source
from tests.platforms.processes import ROOT, drive, finish

SECONDARIES = {
    "tax": METHOD | {"transfer": ["income"], "decision": {"by": "precision", "threshold": 0.99}},
    "health": METHOD
    | {
        "identifiers": IDENTIFIERS[1:],
        "decision": {"by": "score", "threshold": 60, "assign": "best"},
    },
    "school": METHOD | {"blocking": [["dob:year", "sex"]], "transfer": {"town": "school_town"}},
}


@pytest.fixture(scope="session")
def first_config(tmp_path_factory):
    """A primary and three secondaries, with Delta in and out."""
    folder = tmp_path_factory.mktemp("reference")
    tables = {"survey": SURVEY} | {
        name: REGISTER.slice(100 * n) for n, name in enumerate(SECONDARIES)
    }
    survey, *others = (
        write_source(folder, name, table) | {"path": str(folder / name), "format": "delta"}
        for name, table in tables.items()
    )
    secondaries = [source | SECONDARIES[source["name"]] for source in others]
    return write_config(folder, survey, secondaries, format="delta")


@pytest.fixture(scope="session")
def reference(first_config):
    results = drive("local", first_config, "delta", "run=reference")
    assert len(results["linked"]) == len(SURVEY)
    assert all(len(results[f"{name} links"]) > 200 for name in SECONDARIES)
    return results


@pytest.fixture
def configure(reference, first_config, tmp_path):
    """The same job with an output of its own, and its secondaries in the opposite order."""
    job = yaml.safe_load(first_config.read_text())

    def write(secondaries=3, **output):
        chosen = job["secondaries"][:secondaries][::-1]
        return write_config(tmp_path, job["primary"], chosen, **{"format": "delta"} | output)

    return write


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    finish([ROOT / "conf/yarn/pack.sh"], folder)
    return folder / "environment.tar.gz"
