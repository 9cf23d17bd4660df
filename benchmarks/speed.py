"""The whole job from a cold process, beside Splink: python -m benchmarks.speed 1000000"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from pyarrow import parquet

from benchmarks.harness import measure, write_job


def f1(folder: Path, primary_ids: np.ndarray, secondary_ids: np.ndarray) -> float:
    """Shows that both tools did the job. Generated ids run from 1."""
    survey, register = (
        parquet.read_table(folder / f"{name}.parquet").sort_by("id")["person"].to_numpy()
        for name in ("survey", "register")
    )
    correct = np.sum(survey[primary_ids - 1] == register[secondary_ids - 1])
    return 2 * correct / (len(primary_ids) + np.isin(survey, register).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="+", help="a side")
    parser.add_argument("--peers", nargs="*", default=["spark", "duckdb"])
    arguments = parser.parse_args()
    print("| Records a side | Tool | Seconds | Times ours | Peak MB | F1 |\n" + "|---" * 6 + "|")
    for records in arguments.records:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            config = write_job(folder, records, records)
            ours = measure("linkage_spark", "run", config, "--run-id", "timed")
            links = parquet.read_table(folder / "out/runs/timed/secondaries/register/links")
            name = f"ours (driver {ours.driver_mb:.0f} MB, worker {ours.worker_mb:.0f} MB)"
            rows = [(name, ours, links["primary_id"], links["secondary_id"])]
            for backend in arguments.peers:
                (folder / backend).mkdir()
                cost = measure("benchmarks.splink_peer", config, backend, folder / backend)
                pairs = parquet.read_table(folder / backend / "pairs.parquet")
                rows.append((f"Splink on {backend}", cost, pairs["id_l"], pairs["id_r"]))
            for tool, cost, *ids in rows:
                accuracy = f1(folder, *(column.to_numpy() for column in ids))
                print(
                    f"| {records:,} | {tool} | {cost.seconds:.1f} | "
                    f"{cost.seconds / ours.seconds:.2f} | {cost.total_mb:,.0f} | {accuracy:.4f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
