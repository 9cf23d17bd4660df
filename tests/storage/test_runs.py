from datetime import timedelta
from pathlib import Path

import pytest

from linkage_spark.errors import ConfigError, OutputError
from linkage_spark.storage import runs
from linkage_spark.storage.manifest import Manifest, Stored, save
from linkage_spark.storage.runs import RunFolder


def start(root, run_id, publish=True):
    folder = RunFolder(str(root), run_id)
    folder.start()
    linked = folder.fresh("linked")
    (root / linked).mkdir()
    if publish:
        finished = runs.now().isoformat()
        parts = {"software": {}, "config": {}, "secondaries": {}, "linked": Stored(path=linked)}
        folder.publish(Manifest(run_id=run_id, finished=finished, **parts))
    return folder


def test_retention_removes_only_our_old_runs(tmp_path):
    for run_id in ["z", "annotated", "model", "b", "a"]:
        start(tmp_path, run_id)
    start(tmp_path, "going", publish=False)
    abandoned = start(tmp_path, "abandoned", publish=False)
    save(abandoned.path("run.json"), runs.Started(started=runs.now() - timedelta(days=8)))
    (tmp_path / "runs/annotated/secondaries/b/links").mkdir(parents=True)
    (tmp_path / "runs/annotated/secondaries/b/notes.txt").write_text("mine")
    (tmp_path / "runs/foreign/linked").mkdir(parents=True)
    runs.remove_old_runs(str(tmp_path), 2, [str(tmp_path / "runs/model/secondaries/model.json")])
    left = {path.name: len(list(path.iterdir())) for path in (tmp_path / "runs").iterdir()}
    assert left == {"a": 3, "b": 3, "model": 3, "going": 2, "annotated": 1, "foreign": 1}
    assert [path.name for path in tmp_path.glob("runs/annotated/*/*/*")] == ["notes.txt"]


def test_a_second_attempt_never_writes_over_the_first(tmp_path):
    assert Path(start(tmp_path, "a").fresh("linked")).name == "linked-2"


@pytest.mark.parametrize("run_id", ["..", "a/b", "", "2027-01-02T00:00"])
def test_a_run_id_must_be_a_plain_name(tmp_path, run_id):
    with pytest.raises(ConfigError, match="run id"):
        RunFolder(str(tmp_path), run_id)


def test_a_foreign_manifest_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(OutputError, match="later version"):
        runs.published(str(tmp_path))
