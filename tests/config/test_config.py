import pytest
import yaml

from linkage_spark import Settings, load_config
from linkage_spark.config.columns import find_columns
from linkage_spark.config.parsing import parse_config
from linkage_spark.errors import ConfigError, InputError

CONFIG = """
primary: {name: survey, path: a.csv, id: id}
secondaries:
  - name: register
    path: b.csv
    id: id
    identifiers:
      - {name: surname, kind: name}
      - {name: dob, compare: levenshtein, levels: [2, 1], missing: [1900-01-01, 007, no]}
    blocking: [[surname], [dob]]
output: {path: out}
"""


def parse(*overrides):
    return parse_config(CONFIG, "job.yaml", overrides)


def test_every_fault_is_named_at_once():
    with pytest.raises(ConfigError) as caught:
        parse(
            "secondaries[0].identifiers[1].compare=jaro_winker",
            "secondaries.register.blocking=[[surname, postcod]]",
            "output.fromat=csv",
        )
    assert str(caught.value).splitlines() == [
        "job.yaml has 3 problems:",
        '  secondaries[0].identifiers[1].compare: no comparator "jaro_winker". '
        'Did you mean "jaro_winkler"?',
        '  secondaries[0].blocking[0][1]: "postcod" is not an identifier. '
        "Choose from: surname, dob.",
        '  output.fromat: unknown key. Did you mean "format"?',
    ]


def test_flags_and_numbers_written_as_text_are_checked_beside_other_faults():
    changes = ["incremental=yes", "decision={threshold: '80', assign: any}", "fit.bootstrap='20'"]
    with pytest.raises(ConfigError) as caught:
        parse(*(f"secondaries.0.{change}" for change in changes))
    keys = {line.split(":")[0].partition(".")[2] for line in str(caught.value).splitlines()[1:]}
    assert keys == {"incremental", "decision.threshold", "decision.assign", "fit.bootstrap"}


def test_sound_flags_and_numbers_may_be_written_as_text():
    [secondary] = parse(
        "secondaries.0.incremental=no", "secondaries.0.decision={by: score, threshold: '80'}"
    ).secondaries
    assert (secondary.incremental, secondary.decision.threshold) == (False, 80)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        (
            "identifiers.dob.levels=[1, 2]",
            r"levels: distances go from weakest to strongest: \[2, 1\]",
        ),
        ("identifiers.surname.levels=[80]", r"levels\[0\]: should be less than 1"),
        ("identifiers=[{name: dob, levels: [1]}]", '"exact" has no levels'),
        ("identifiers=[{name: dob, compare: numeric}]", "levels: this key is required"),
        ("identifiers=[{name: dob}, {name: DOB}]", "used twice"),
        ("identifiers=[{name: dob, kind: [date]}]", "kind"),
        ("identifiers.surname.options={size: 2}", "options.size: unknown key"),
        ("identifiers.surname.swap_with=first", '"first" is not another identifier'),
        ("blocking=[[dob:month]]", 'no derived key "month"'),
        ("blocking=[]", "blocking: should not be empty"),
        ("blocking=[[dob], []]", r"blocking\[1\]: has no keys"),
        ("decision={by: score}", "threshold: is required"),
        ("decision={threshold: 80}", 'set "by: score"'),
        ("decision={review: 0.9}", "should be below the threshold"),
        ("table=main.b", 'exactly one of "path" and "table"'),
        ("name=../up", "only letters"),
        ("encoding=shift_jis", "single-byte"),
        ("combine=[[dob, surname], [dob, x]]", "is combined twice"),
        ("incremental=true", "model: latest"),
        ("incremental=1", "model: latest"),
        ("decision={threshold: '0.6', review: '0.7'}", "should be below the threshold"),
        ("decision={threshold: high}", r"1 problem:\n.*should be a valid number"),
        ("fit.bootstrap=20.0", "at least 40 replicates"),
        ("identifiers.nobody.kind=name", 'has no "nobody"'),
    ],
)
def test_faults_name_the_key_and_the_way_out(override, words):
    with pytest.raises(ConfigError, match=words):
        parse(f"secondaries.register.{override}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("primary: [", "not valid YAML"),
        ("output: 1\noutput: 2", 'line 2.*"output" is given twice'),
        ("id,name", "is not a config"),
        ("a: &a [*a]", "nests or repeats"),
        ("#" * 1_000_001, "over 1,000,000 characters"),
    ],
    ids=range(5),
)
def test_text_that_is_no_config(text, words):
    with pytest.raises(ConfigError, match=words):
        parse_config(text, "job.yaml")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.yaml does not exist"):
        load_config(tmp_path / "absent.yaml")


def test_values_stay_as_typed():
    assert parse().secondaries[0].identifiers[1].missing == ("1900-01-01", "007", "no")
    assert parse("primary.name=2020_21").primary.name == "2020_21"
    assert parse("output.path=2020").output.path == "2020"


def test_a_preset_gives_way_to_what_is_written():
    surname = parse("secondaries.0.identifiers.0.compare=levenshtein").secondaries[0].identifiers[0]
    assert (surname.style, surname.comparator.levels) == ("name", (2, 1))


@pytest.mark.parametrize("blocking", ["none", "[[dob]]"])
def test_a_config_survives_the_manifest(blocking):
    config = parse(f"secondaries.0.blocking={blocking}", "secondaries.0.fit.primary_records=all")
    stored = config.as_written()
    assert parse_config(yaml.safe_dump(stored), "manifest") == config


def test_settings_take_no_paths():
    with pytest.raises(ConfigError, match="path: unknown key"):
        Settings.parse({"identifiers": [{"name": "dob"}], "path": "a.csv"}, "settings")


def test_columns_are_found_in_any_case_and_spacing():
    assert find_columns(["first_name"], ["ID", "First Name"], "a.csv") == {
        "first_name": "First Name"
    }
    with pytest.raises(InputError, match=r'a\.csv has no column "surnme"\. Did you mean "surname"'):
        find_columns(["surnme"], ["surname"], "a.csv")
    with pytest.raises(InputError, match="2 columns"):
        find_columns(["ab"], ["a b", "a_b"], "a.csv")
