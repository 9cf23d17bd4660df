"""Invented registries with known matches, for the demo, tests and benchmarks."""

from linkage_spark.synthetic.registries import make_registries

__all__ = ["make_registries"]
