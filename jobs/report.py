"""spark-submit jobs/report.py CONF --run-id ID"""

import sys

from linkage_spark.cli import main

main(["report", *sys.argv[1:]])
