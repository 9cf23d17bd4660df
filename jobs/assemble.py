"""spark-submit jobs/assemble.py CONF --run-id ID"""

import sys

from linkage_spark.cli import main

main(["assemble", *sys.argv[1:]])
