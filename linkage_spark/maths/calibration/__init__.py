"""From scaling scores to the odds of a match, without labels. See docs/probabilities.md."""

from linkage_spark.maths.calibration.fit import calibrate
from linkage_spark.maths.calibration.model import Calibration
from linkage_spark.maths.calibration.sample import PairSample

__all__ = ["Calibration", "PairSample", "calibrate"]
