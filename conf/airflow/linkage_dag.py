"""Links every night on YARN. The `spark_default` connection names the cluster."""

from datetime import datetime

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME = "/opt/linkage"  # holds jobs/, the config, and the archive from conf/yarn/pack.sh
CONFIG = "survey.yaml"
SECONDARIES = ["tax", "hospital"]
PYTHON = "./environment/bin/python"
# Airflow's own run id has colons, which no HDFS path may hold.
RUN_ID = "{{ dag_run.run_after.strftime('%Y%m%dT%H%M%S') }}"


def stage(name: str, secondary: str | None = None) -> SparkSubmitOperator:
    selection = ["--secondary", secondary] if secondary else []
    return SparkSubmitOperator(
        task_id=f"{name}_{secondary}" if secondary else name,
        application=f"{HOME}/jobs/{name}.py",
        application_args=[CONFIG, "--run-id", RUN_ID, *selection],
        deploy_mode="cluster",
        files=f"{HOME}/{CONFIG}",
        archives=f"{HOME}/environment.tar.gz#environment",
        conf={
            "spark.pyspark.python": PYTHON,
            "spark.pyspark.driver.python": PYTHON,
            "spark.driver.memoryOverhead": "2g",
            "spark.executor.memoryOverhead": "2g",
            "spark.executor.cores": "2",
        },
        durable=False,  # required in cluster mode, unless YARN is tracked through its REST API
        retries=1,
    )


with DAG(
    "linkage", start_date=datetime(2027, 1, 1), schedule="0 2 * * *", max_active_runs=1
) as dag:
    assemble = stage("assemble")
    for secondary in SECONDARIES:
        stage("fit", secondary) >> stage("link", secondary) >> assemble
    assemble >> stage("estimate")
