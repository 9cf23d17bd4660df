"""The manual's examples, run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from linkage_spark import load_config
from linkage_spark.cli import main
from linkage_spark.cli.arguments import make_parser
from linkage_spark.kernel.comparators import registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = re.findall(r"^linkage-spark (.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_a_first_linkage(spark, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # Spark resolves relative paths from where it was started.
    in_place = f'csv("{tmp_path}/'
    for language, text in blocks(ROOT / "docs/first-linkage.md"):
        if language == "yaml":
            Path("job.yaml").write_text(text)
        elif language == "python":
            exec(text.replace('csv("', in_place), {})
        for arguments in commands(text):
            main(arguments)
    shown = capsys.readouterr()
    assert "To pin them, write: blocking: [[" in shown.err
    assert [float(f1) > 0.97 for f1 in re.findall(r"F1 (\d\.\d+)", shown.out)] == [True] * 3


def test_the_example_comparator(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    [text] = [text for language, text in blocks(ROOT / "docs/config.md") if language == "python"]
    exec(text, {})
    compare = registry.find_comparator("same_ending")().bind(pa.array(["olsen", "jansen", "berg"]))
    assert compare(np.array([0, 0, 0]), np.arange(3)).tolist() == [2, 1, 0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for _, text in blocks(page):
        assert all(make_parser().parse_args(arguments) for arguments in commands(text))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", ["survey", "paper"])
def test_the_example_configs_load(name):
    assert load_config(ROOT / f"conf/{name}.yaml").to_link
