"""spark-submit jobs/link.py CONF --run-id ID [--secondary NAME]"""

import sys

from linkage_spark.cli import main

main(["link", *sys.argv[1:]])
