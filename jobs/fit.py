"""spark-submit jobs/fit.py CONF --run-id ID [--secondary NAME]"""

import sys

from linkage_spark.cli import main

main(["fit", *sys.argv[1:]])
