"""spark-submit jobs/estimate.py CONF --run-id ID"""

import sys

from linkage_spark.cli import main

main(["estimate", *sys.argv[1:]])
