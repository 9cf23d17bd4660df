import html
import json
import os
import re
import shutil
import subprocess

import pytest

from linkage_spark.report import report_html
from tests.report import made

pytestmark = pytest.mark.platform

# The page's policy would block a request unseen, so the probe listens for each one that it blocks.
PROBE = """<script>
const requests = [];
addEventListener("securitypolicyviolation", event => requests.push(event.blockedURI));
addEventListener("load", () => setTimeout(() => {
  const boxes = [document.documentElement, ...document.querySelectorAll(".scroll")];
  parent.document.title = JSON.stringify({
    requests: requests.concat(performance.getEntriesByType("resource").map(each => each.name)),
    overflowing: boxes.filter(box => box.scrollWidth > box.clientWidth).length,
    charts: [...document.querySelectorAll("svg")].map(svg => svg.clientWidth),
  });
}, 200));
</script>"""


def look_at(page, width, folder):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    probed = page.replace("<head>", f"<head>{PROBE}")
    # Chromium's own window cannot be as narrow as a phone.
    frame = f'<iframe width="{width}" height="9000" srcdoc="{html.escape(probed)}"></iframe>'
    (folder / "page.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        *(f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=3000", "--dump-dom"),
    ]
    command = [chromium, *flags, (folder / "page.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<title>(\{.*?)</title>", dom)[1]))


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_requests_nothing_and_fits_the_screen(width, tmp_path):
    seen = look_at(report_html(made.everything()), width, tmp_path)
    assert seen["requests"] == [] and seen["overflowing"] == 0
    assert len(seen["charts"]) == 7 and min(seen["charts"]) > 320


def test_the_probe_would_see_a_request(tmp_path):
    page = report_html(made.everything()).replace("<h1>", '<img src="picture.png"><h1>')
    assert look_at(page, 1280, tmp_path)["requests"]
