#!/usr/bin/env bash
# Submits one stage to YARN in cluster mode. Options for Spark go in SPARK_OPTIONS.
#   conf/yarn/submit.sh fit conf/survey.yaml --run-id 2027-01-02 --secondary tax
set -euo pipefail
stage="$1" config="$2"
shift 2
python=./environment/bin/python

# The config travels with --files, so the driver opens it by its base name.
# shellcheck disable=SC2086
exec spark-submit --master yarn --deploy-mode cluster \
  --archives "${ENVIRONMENT:-environment.tar.gz}#environment" \
  --files "$config" \
  --conf "spark.pyspark.python=$python" \
  --conf "spark.pyspark.driver.python=$python" \
  --conf spark.driver.memoryOverhead=2g \
  --conf spark.executor.memoryOverhead=2g \
  --conf spark.executor.cores=2 \
  ${SPARK_OPTIONS:-} \
  "$(dirname "$0")/../../jobs/$stage.py" "$(basename "$config")" "$@"
