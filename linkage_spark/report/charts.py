"""Charts as inline SVG, drawn by pygal and coloured by the page's style sheet."""

import sys
from collections.abc import Sequence
from math import ceil, log10
from typing import Any
from xml.etree import ElementTree

import pygal
from markupsafe import Markup
from pygal.style import Style

from linkage_spark.maths.evaluation import Evaluation
from linkage_spark.maths.model import Model
from linkage_spark.maths.tallies import BINS
from linkage_spark.report.content import Linking

# pygal adds an import hook for its maps, which makes Python warn at every later failed import.
sys.meta_path[:] = [hook for hook in sys.meta_path if type(hook).__module__ != "pygal"]

_WIDTH = 380
"""About a phone's, so that text is never scaled down far."""
_LONGEST_LABEL = 18
_ONE_PAIR = 0.25
"""The height of a count of one on the logarithmic axis, where zero would hide it."""
_STYLE = Style(label_font_size=11, major_label_font_size=11, title_font_size=11)


def weights(model: Model) -> Markup:
    """What full agreement on each identifier adds to the score."""
    bars = []
    for name, table in model.scaling.weights.items():
        bar: dict[str, Any] = {"value": max(table)}
        if model.scaling.intervals:
            low, high = model.scaling.intervals[name][table.index(max(table))]
            bar["ci"] = {"low": low, "high": high}
        bars.append(bar)
    top = max(max(bar["value"], bar.get("ci", {}).get("high", 0)) for bar in bars)
    step = 5 if top <= 30 else 10 if top <= 60 else 20
    ticks = {tick: str(tick) for tick in range(0, ceil(top / step) * step + 1, step)}
    return _bars("Points for full agreement", list(model.scaling.weights), [bars], ticks)


def shares(title: str, labels: Sequence[str], *series: Sequence[float]) -> Markup:
    return _bars(title, labels, series, {step / 4: f"{step / 4:.0%}" for step in range(5)})


def distribution(linking: Linking, measure: str) -> Markup:
    """Links beside other candidates, in bins of `score` or `probability`."""
    top = 100 if measure == "score" else 1
    series = [linking.histogram(measure, linked) for linked in (True, False)]
    decades = max(1, ceil(log10(max(1, *series[0], *series[1]))))
    chart = _chart(pygal.Histogram, 230, x_title=measure.capitalize(), xrange=(0, top))
    chart.range = (0, decades + _ONE_PAIR)
    chart.x_labels = _ticks({top * step / 5: f"{top * step / 5:g}" for step in range(6)})
    chart.y_labels = _ticks({power + _ONE_PAIR: f"{10**power:,}" for power in range(decades + 1)})
    width = top / BINS
    for start, counts in zip((0.5, 0.08), series, strict=True):
        bars = [
            (log10(count) + _ONE_PAIR, (number + start) * width, (number + start + 0.42) * width)
            for number, count in enumerate(counts)
            if count
        ]
        chart.add("", bars)
    if measure == linking.by and (threshold := linking.summary.threshold) <= top:
        chart.add("", [(decades + _ONE_PAIR, threshold - top / 400, threshold + top / 400)])
    return _inline(chart, f"Candidate pairs by {measure}")


def accuracy(measured: Evaluation) -> Markup:
    """Precision and recall at each threshold."""
    top, points = 100 if measured.by == "score" else 1, measured.by_threshold
    series = [
        [(point.threshold, point.precision) for point in points],
        [(point.threshold, point.recall) for point in points],
    ]
    gap = 1 - min(share for line in series for _, share in line)
    span = next(span for span in (0.02, 0.04, 0.1, 0.2, 0.4, 1) if gap <= span)
    chart = _chart(pygal.XY, 230, x_title=f"Threshold of {measured.by}", xrange=(0, top))
    chart.range = (1 - span, 1)
    chart.x_labels = _ticks({top * step / 5: f"{top * step / 5:g}" for step in range(6)})
    marks = [1 - span * step / 4 for step in range(5)]
    chart.y_labels = _ticks({mark: f"{100 * mark:.4g}%" for mark in marks})
    for line in series:
        chart.add("", line)
    if (threshold := measured.accuracy.threshold) <= top:
        chart.add("", [(threshold, 1 - span), (threshold, 1)], show_dots=False)
    return _inline(chart, "Precision and recall by threshold")


def _bars(
    title: str, labels: Sequence[str], series: Sequence[Sequence[Any]], ticks: dict[Any, str]
) -> Markup:
    height = 55 + len(labels) * (12 + 11 * len(series))
    chart = _chart(pygal.HorizontalBar, height, x_title=title, range=(0, max(ticks)))
    # pygal draws the first label at the bottom.
    chart.x_labels = [_shorten(label) for label in reversed(labels)]
    chart.y_labels = _ticks(ticks)
    for values in series:
        chart.add("", list(reversed(values)))
    return _inline(chart, title)


def _chart(kind: type, height: int, **options: Any) -> Any:
    return kind(
        width=_WIDTH,
        height=height,
        margin=6,
        margin_right=18,
        style=_STYLE,
        show_legend=False,
        truncate_label=-1,
        no_data_text="",
        css=[],
        js=[],
        **options,
    )


def _ticks(labels: dict[Any, str]) -> list[dict[str, Any]]:
    return [{"value": value, "label": label} for value, label in labels.items()]


def _shorten(label: str) -> str:
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _inline(chart: Any, title: str) -> Markup:
    """The drawing alone, without pygal's script, styles, tooltips and addresses."""
    svg = ElementTree.fromstring(chart.render())
    for node in svg.iter():
        node.tag = node.tag.rpartition("}")[2]
    for node in svg.iter():
        node[:] = [
            child
            for child in node
            if child.tag not in ("defs", "desc", "title") and "tooltip" not in _classes(child)
        ]
    svg.attrib = {"viewBox": svg.attrib["viewBox"], "role": "img", "aria-label": title}
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _classes(node: ElementTree.Element) -> list[str]:
    return node.get("class", "").split()
