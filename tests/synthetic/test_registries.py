from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz.distance import OSA

from linkage_spark.errors import ConfigError
from linkage_spark.synthetic import make_registries
from linkage_spark.synthetic.text import as_arrow, as_texts, mistype

IDENTIFIERS = ["first_name", "surname", "dob", "postcode", "town", "sex"]


@pytest.fixture(scope="module")
def clean():
    return make_registries(5000, 5000, primary_noise=0, secondary_noise=0)


def matches(primary, secondary):
    by_person = {row["person"]: row for row in secondary.to_pylist()}
    return [(a, by_person[a["person"]]) for a in primary.to_pylist() if a["person"] in by_person]


def test_the_seed_decides_the_files():
    assert make_registries(50, 60, seed=1) == make_registries(50, 60, seed=1)
    assert make_registries(50, 60, seed=1) != make_registries(50, 60, seed=2)


@pytest.mark.parametrize(
    ("sizes", "overlap", "duplicates", "common", "registered"),
    [((200, 300), 0, 0, 0, 300), ((300, 200), 0.3, 0.1, 54, 180), ((1, 1), 1, 0, 1, 1)],
)
def test_overlap_and_duplicates_are_exact(sizes, overlap, duplicates, common, registered):
    primary, secondary = make_registries(*sizes, overlap=overlap, duplicates=duplicates)
    for table, size in zip((primary, secondary), sizes, strict=True):
        table.validate(full=True)
        assert table["id"].to_pylist() == list(range(1, size + 1))
        assert table["id"].type == table["person"].type == pa.int64()
    assert len(matches(primary, secondary)) == common
    assert len(set(secondary["person"].to_pylist())) == registered


def test_clean_matches_agree_and_their_ids_say_nothing(clean):
    pairs = matches(*clean)
    assert all(a[name] == b[name] for a, b in pairs for name in IDENTIFIERS)
    assert abs(np.corrcoef([(a["id"], b["id"]) for a, b in pairs], rowvar=False)[0, 1]) < 0.1
    assert np.corrcoef([(a["spending"], b["income"]) for a, b in pairs], rowvar=False)[0, 1] > 0.8


def test_every_identifier_has_faults():
    pairs = matches(*make_registries(3000, 3000))
    for name in IDENTIFIERS:
        present = [a[name] == b[name] for a, b in pairs if a[name] and b[name]]
        assert len(present) < len(pairs)
        assert 0.7 < np.mean(present) < 1


def test_names_are_skewed_and_postcodes_lie_in_one_town(clean):
    rows = clean[0].to_pylist()
    counts = sorted(Counter(row["surname"] for row in rows).values())
    assert counts[-1] > 20 * np.median(counts)
    places = {(row["postcode"], row["town"]) for row in rows}
    assert len(places) == len({postcode for postcode, _ in places})


def test_households_span_files_with_nobody_in_common():
    primary, secondary = (
        {(row["surname"], row["postcode"]) for row in table.to_pylist()}
        for table in make_registries(2000, 2000, overlap=0)
    )
    assert len(primary & secondary) > 400


def test_a_typo_is_one_edit():
    words = ["margaret", "jo"] * 200
    typed = mistype(np.random.default_rng(0), as_texts(words), "xyz")
    typed = as_arrow(typed, np.zeros(len(words), bool)).to_pylist()
    distances = Counter(map(OSA.distance, words, typed))
    assert set(distances) == {0, 1}
    assert distances[1] > 300


@pytest.mark.parametrize("options", [{"overlap": 1.5}, {"duplicates": 1}, {"primary_size": 0}])
def test_impossible_requests_are_refused(options):
    with pytest.raises(ConfigError):
        make_registries(**{"primary_size": 5, "secondary_size": 5, **options})
