import sys

import pytest

from tests.platforms.processes import ROOT, finish

pytestmark = pytest.mark.platform


def test_a_wheel_and_a_git_url_each_run_the_demo_outside_the_checkout(tmp_path):
    finish([sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT], tmp_path)
    finish([sys.executable, "-m", "venv", "venv"], tmp_path)
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    for source in (f"{wheel}[local]", f"git+{ROOT.as_uri()}"):
        finish([python, "-m", "pip", "uninstall", "--yes", "linkage-spark"], tmp_path)
        finish([python, "-m", "pip", "install", source], tmp_path)
        (tmp_path / "log.txt").unlink()
        shown = finish([python.with_name("linkage-spark"), "demo"], tmp_path, python=python)
        assert "of 5,000 records linked" in shown and "Traceback" not in shown
