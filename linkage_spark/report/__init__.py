"""Summary values in, HTML out. Nothing here sees a record."""

from linkage_spark.report.pages import linkage_html, model_html, report_html

__all__ = ["linkage_html", "model_html", "report_html"]
