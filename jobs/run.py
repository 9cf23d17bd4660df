"""spark-submit jobs/run.py CONF [--run-id ID]"""

import sys

from linkage_spark.cli import main

main(["run", *sys.argv[1:]])
