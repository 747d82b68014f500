"""Every series against every filter, on the command line and in Python."""

import contextlib
from datetime import date

import polars as pl
import pytest
from click.testing import CliRunner

import netstrata
from netstrata.pipeline.analysis.series.definitions import all_series
from netstrata.pipeline.analysis.series.filters import all_filters
from netstrata.tasks.cli import main
from tests.helpers.figures import build_every_source, table

# For each filter, a value that some series have rows of, and one that none has.
VALUES = {
    "country": ("IR", "fr"),
    "transport": ("Snowflake", "meek"),
    "bridges": ("flakey1", "nobody"),
    "test": ("torsf", "signal"),
    "domain": ("example.org", "example.net"),
}
NAMES = [each.name for each in all_series()]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("filters")):
        return build_every_source(range(9, 13)).absolute()


@pytest.mark.parametrize("series", all_series(), ids=NAMES)
def test_a_filter_narrows_a_series_or_is_refused(data, series):
    def run(*words):
        result = CliRunner().invoke(
            main, ["series", series.name, "--data", str(data), *words], catch_exceptions=False
        )
        assert result.exit_code == 0 or (result.stderr.startswith("Error: ") and not result.stdout)
        return result.exit_code, table(result.stdout)

    usual_status, everything = run()
    assert run("--provisional")[0] == usual_status
    for wanted in all_filters():
        flag, declared = f"--{wanted.name}", (*series.keys, *series.figures)
        applies = series.takes(wanted) or wanted.column in (each.name for each in declared)
        if not wanted.metavar:
            exit_status, rows = run(flag)
            assert exit_status == (usual_status if applies else 2)
            added = {each.name for each in declared if each.only_with == wanted}
            assert all(added <= row.keys() for row in rows)
            continue
        present, absent = (run(flag, value) for value in VALUES[wanted.name])
        if not applies:
            assert (present[0], absent[0]) == (2, 2)
            continue
        assert all(row.get("event") not in (None, "drop", "rise") for row in absent[1])
        assert absent[0] == 1 or series.may_be_empty
        value, column = VALUES[wanted.name][0].lower(), wanted.column
        if series.name == "events":  # whose rows here only say what was not judged
            assert present[0] == 0
        elif everything and column in everything[0]:
            assert present[1] == [row for row in everything if row[column].lower() == value]
        elif everything:
            assert present[1]


@pytest.mark.parametrize("series", all_series(), ids=NAMES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_series_has_the_columns_and_types_that_it_declares(data, series):
    types = {
        "string": pl.String,
        "integer": pl.Int64,
        "number": pl.Float64,
        "boolean": pl.Boolean,
        "date": pl.Date,
    }
    assert series.description
    assert series.licence
    try:
        rows = netstrata.series(series.name, data)
    except netstrata.NetstrataError:
        assert series.name.startswith("ooni-")  # only one test was measured
        return
    assert list(rows.schema.items()) == [(each.name, types[each.type]) for each in series.columns()]


def test_filters_take_lists_and_dates(data):
    name = "userstats-bridge-combined-multi"
    text = netstrata.series(name, data, country="ir,na", days="2022-10-09..2022-10-10")
    assert len(text) == 4
    for countries in (["IR", "na"], ("ir", "NA"), text["country"]):
        days = [date(2022, 10, 10), "2022-10-09"]
        listed = netstrata.series(name, data, country=countries, days=days, bridges=["snowflake"])
        assert listed.equals(text)
    for wrong, message in [
        ({"country": []}, "is empty"),
        ({"countries": "ir"}, "The filters are: country"),
        ({"months": ["2022-08", "2022-10"]}, "not a range"),
        ({"months": ["May", "June"]}, "not a range"),
    ]:
        with pytest.raises(netstrata.NetstrataError, match=message):
            netstrata.series(name, data, **wrong)


def test_countries_join_across_series_and_namibia_stays_in_pandas(data):
    users, proxies = (
        netstrata.series(name, data).to_pandas()
        for name in ("userstats-bridge-combined-multi", "proxy-country")
    )
    assert sorted(set(users.merge(proxies, on=["date", "country"]).country)) == ["IR", "NA"]
