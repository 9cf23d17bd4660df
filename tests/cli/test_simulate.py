from argparse import ArgumentParser

from linkage_spark.cli.simulate import add_simulate_arguments, simulation_table


def table(arguments):
    parser = ArgumentParser()
    add_simulate_arguments(parser)
    lines = simulation_table(
        parser.parse_args(["--samples", "30", *arguments.split()])
    ).splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines[3:-2]}


def test_perfect_links_make_every_estimator_ideal():
    rows = table("--p 1 0 0 --pM 1 --pML 1 --gamma 1")
    assert rows.pop("estimator") == ["bias", "SE", "ESE", "RE", "RMSE"]
    assert rows.pop("ht")[3:] == ["1.000", "1.000"]
    assert list(rows) == ["ideal", "sub", "pi-m", "pi-q", "sbl", "sri", "sls"]
    assert len({figures[1] for figures in rows.values()}) == 1


def test_sub_is_marked_when_no_unit_has_one_link():
    assert table("--p 0 0.5 0.5 --q 0.4")["sub"][:2] == ["too", "few"]
