"""The estimates as plain text."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from linkage_spark.maths.survey.estimators import ESTIMATORS
from linkage_spark.stages.survey.estimate import IMPUTED

_TITLES = ("total", "se", "root mse", "mean", "se", "consistency p")
_COLUMNS = ("total", "total_se", "total_mse", "mean", "mean_se", "consistency_p")
_ORDER = [*ESTIMATORS, IMPUTED]


def describe_estimates(estimates: DataFrame) -> str:
    """The figures for the whole population, and which estimator to use."""
    rows = estimates.where(F.isnull("domain_column")).collect()
    if not rows:
        return 'No estimates were asked for. To get some, give "estimate.design".'
    rows.sort(key=lambda row: (row.variable, _ORDER.index(row.estimator)))
    header = f"  {'estimator':10}" + "".join(f"{title:>15}" for title in _TITLES)
    lines, variable = [], None
    for row in rows:
        if row.variable != variable:
            variable = row.variable
            lines += [f"{variable}, from {row.units:,} units", header]
        cells = "".join(f"{_cell(name, row[name]):>15}" for name in _COLUMNS)
        lines.append(f"{'*' if row.recommended else ' '} {row.estimator:10}{cells}".rstrip())
    if chosen := next((row for row in rows if row.recommended), None):
        lines.append(f"* Use {chosen.estimator}. {chosen.reason}")
    return "\n".join(lines)


def _cell(name: str, value: float | None) -> str:
    if value is None:
        return ""
    if name == "consistency_p":
        return f"{value:.2g}"
    value = value**0.5 if name == "total_mse" else value
    return f"{value:.0f}" if 1e7 <= abs(value) < 1e13 else f"{value:.7g}"
