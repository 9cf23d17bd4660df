"""A small population with two registers and three samples. Run it to write them for survey.R."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

SIZE, CLUSTER_SIZE = 2400, 12


def make_tables() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(11)
    person = np.arange(SIZE)
    cluster = person // CLUSTER_SIZE
    stratum = np.searchsorted([30, 80, 140], cluster, side="right")
    pay, rooms, tax = 2e4 + 3e4 * rng.random(SIZE), rng.integers(1, 7, SIZE), rng.random(SIZE)
    tenure = np.array(["own", "own", "own", "rent", "rent", "other"])[rng.integers(6, size=SIZE)]
    noise = 4 * rng.random(SIZE) + 3 * rng.random(cluster.max() + 1)[cluster]
    people = pd.DataFrame(
        {
            "id": person,
            "y": pay / 3000 + rooms + 3 * (tenure == "rent") + 6 * tax + stratum + noise,
            "area": np.array(["north", "south"])[rng.integers(2, size=SIZE)],
            "stratum": stratum,
            "cluster": cluster - np.array([0, 30, 80, 140])[stratum],
            "constant": 0.5 + rng.random(SIZE),
        }
    )

    def links():
        counts = np.searchsorted([0.1, 0.7, 0.9], rng.random(SIZE))
        unit, slot = np.nonzero(np.arange(3) < counts[:, None])
        record = (unit + slot * rng.integers(1, 1000, SIZE)[unit]) % SIZE
        probability = (0.05 + 0.9 * rng.random(len(unit))) / (1 + slot)
        return pd.DataFrame(
            {"primary_id": unit, "secondary_id": record, "probability": probability}
        )

    def first_in_each(group, drawn):
        return pd.Series(rng.random(len(group))).groupby(group).rank().to_numpy() <= drawn[group]

    units_drawn, clusters_drawn = np.array([60, 30, 45, 80]), np.array([5, 8, 6, 7])
    units = np.bincount(stratum)
    is_stratified = first_in_each(stratum, units_drawn)
    is_clustered = first_in_each(stratum[::CLUSTER_SIZE], clusters_drawn)[cluster]
    chance = 0.04 + 0.1 * rng.random(SIZE)
    return {
        "frame": people.assign(sampled=is_clustered),
        "stratified": people.assign(fpc=units[stratum])[is_stratified],
        "clustered": people.assign(fpc=units[stratum] // CLUSTER_SIZE)[is_clustered],
        "unequal": people.assign(weight=1 / chance)[rng.random(SIZE) < chance],
        "homes": pd.DataFrame({"id": person, "pay": pay, "rooms": rooms, "tenure": tenure}),
        "homes_links": links(),
        "taxes": pd.DataFrame({"id": person, "tax": tax}),
        "taxes_links": links(),
    }


if __name__ == "__main__":
    for name, table in make_tables().items():
        table.to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
