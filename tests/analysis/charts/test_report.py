"""What the report draws, the page in Chromium, and charts saved as figures."""

import sys
from datetime import date as Date
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import netstrata
import netstrata.pipeline.analysis.charts
from netstrata.pipeline.analysis.charts.report import NAMES, gather
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_01, SNOWFLAKE_02
from netstrata.tasks.queries import make_query
from tests.helpers.figures import at, build, entry, report, status, table
from tests.helpers.samples import FINGERPRINT, loose, window
from tests.helpers.support import call, program


def line(chart, label):
    """Its values by day, with those of partly covered days in brackets."""
    drawn = gather(make_query("data"), chart)
    [found] = [each for each in drawn.charts[0].lines(drawn.days) if each.label == label]
    return [[value] if day in found.partial else value for day, value in enumerate(found.values)]


def test_a_missing_day_is_a_gap_a_partial_one_is_scaled_and_marked_and_a_block_is_zero():
    first = [report(day, ru=100, ir=0 if day == 5 else 100) for day in (1, 2, 4, 5)]
    second = [report(day, by="flakey2", ru=100, ir=0 if day == 5 else 100) for day in (1, 4, 5)]
    build(loose("in", *first, *second))
    assert line("users", "snowflake-01, snowflake") == [40, [40], None, 40, 20]
    assert line("users-by-country", "IR, snowflake") == [20, [20], None, 20, 0]
    assert line("coverage", "snowflake-01") == [1, [0.5], [0], 1, 1]


def test_an_instance_that_has_not_come_back_marks_the_days():
    build(loose("in", *(report(day, ru=100) for day in (1, 2)), report(1, by="flakey2", ru=100)))
    assert line("users", "snowflake-01, snowflake") == [20, [10]]


@pytest.mark.parametrize(("size", "drawn"), [(1000, None), (10, [100])])
def test_a_sum_over_bridges_does_not_drop_when_one_is_missing(size, drawn):
    other = [report(day, of=SNOWFLAKE_02, ru=size) for day in (1, 30)]
    build(loose("in", *(report(day, ru=1000) for day in range(1, 31)), *other))
    whole = 100 + size / 10
    assert line("users-by-country", "RU, snowflake") == [whole, *[drawn] * 28, whole]


def test_proxies_are_marked_and_never_scaled():
    build(loose("in", window()))
    assert line("proxies-by-country", "NA") == [[15], [15]]


def test_missing_statuses_are_made_up_for_and_marked():
    history = {"dirreq_write_history": f"{at(3)} (86400 s) 9,9"}
    running = entry(SNOWFLAKE_01), entry(FINGERPRINT)
    statuses = [status(at(1, hour), *running) for hour in range(24 + 18)]
    build(loose("a", report(1, ru=1000), report(2, ru=1000, **history)), loose("b", *statuses))
    assert line("network-users", "all") == line("network-users-by-country", "RU") == [200, [200]]


def test_what_is_not_built_is_left_out_and_named(cli):
    build(loose("in", window()))
    result = cli("report")
    assert result.stdout == "report.html\n"
    assert "netstrata build bridge-extra-infos-" in result.stderr
    assert (
        "has no snowflakes"
        in cli("report", "--chart", "client-matches", "--months", "2020-01", status=1).stderr
    )


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = call("netstrata", "demo", "--data", folder)
    assert result.stderr.endswith(f"{folder / 'report.html'}\n")
    return folder


@pytest.fixture
def page(demo):
    """The demo's report, which must ask for nothing and raise no error."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, requests, errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address := (demo / "report.html").as_uri())
        page.wait_for_selector("body.drawn")
        yield page
        assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [address]
        assert errors == []


def legend(page, chart):
    return page.locator(f"#{chart} .legendtext").all_text_contents()


def point(page, chart, across):
    area = page.locator(f"#{chart} .nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    return box["x"] + across * box["width"], box["y"] + box["height"] / 2


def test_the_page_draws_every_chart_with_its_gaps_and_tells_values_on_hover(page):
    assert "made up" in page.inner_text("#banner")
    drawn = [each.get_attribute("id") for each in page.locator("section:has(.main-svg)").all()]
    assert sorted(drawn) == sorted(NAMES)
    assert "snowflake-01, <OR>" in legend(page, "users")
    paths = page.locator("#users .scatterlayer .trace").nth(3).locator(".js-line")
    assert paths.count() == 2  # snowflake-02 is silent for some days of October

    page.mouse.move(*point(page, "users", 14.5 / 67))
    page.wait_for_selector("#users .hoverlayer .legend")
    told = page.locator("#users .hoverlayer").text_content()
    assert "2022-09-09" in told
    assert "partly covered" in told


def test_zoom_moves_all_charts_and_can_be_reset(page):
    def shown(chart):
        return page.evaluate(f"document.querySelector('#{chart} .plot').layout.xaxis.range")

    everything = shown("bandwidth")
    page.mouse.move(*point(page, "users", 0.3))
    page.mouse.down()
    page.mouse.move(*point(page, "users", 0.6), steps=4)
    page.mouse.up()
    page.wait_for_selector("#reset:enabled")
    assert shown("bandwidth") == shown("users") != everything
    page.click("#reset")
    assert shown("bandwidth") == shown("users") == everything


def test_a_country_is_picked_from_the_list_or_an_event_and_its_chart_saves(page, demo):
    page.select_option("#country", label="Namibia (na)")
    assert legend(page, "proxies-by-country") == ["NA"]
    page.select_option("#country", "")
    page.get_by_role("button", name="China").first.click()
    assert legend(page, "users-by-country")[0] == "CN, snowflake"
    assert "Iran" not in page.inner_text("#events")

    def saved(format):
        with page.expect_download() as download:
            page.click(f"#users-by-country button[value={format}]")
        assert download.value.suggested_filename == f"users-by-country-cn.{format}"
        return Path(download.value.path()).read_bytes()

    assert b"CN, snowflake" in saved("svg")
    assert saved("png").startswith(b"\x89PNG")
    rows = {(row["date"], row["label"]): row for row in table(saved("csv").decode())}
    choice = {"days": "2022-10-20", "country": "cn", "transport": "snowflake"}
    published = netstrata.series("userstats-bridge-combined-multi", demo / "data", **choice)
    high = float(rows["2022-10-20", "CN, snowflake"]["high"])
    assert high == pytest.approx(published["high"].sum(), abs=0.02)
    assert ("2022-10-06", "CN, snowflake") not in rows


def test_a_range_limits_every_chart(demo):
    drawn = gather(make_query(demo / "data", days="2022-10-15..2022-10-20"))
    assert (drawn.days.first, drawn.days.last) == (Date(2022, 10, 15), Date(2022, 10, 20))
    assert {code for found in drawn.events for code in found["country"]} == {"cn"}


@pytest.mark.parametrize("name", NAMES)
def test_every_chart_saves(cli, demo, name):
    cli("report", "--data", demo / "data", "--chart", name)
    assert Path(f"{name}.svg").read_text().count("<path") > 10


@pytest.mark.parametrize(
    ("format", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_a_figure_is_the_same_each_time(demo, format, start):
    choice = {"chart": "users-by-country", "country": "ir"}
    first, second = (
        netstrata.report(f"{n}.{format}", demo / "data", **choice).read_bytes() for n in "ab"
    )
    assert first == second
    assert first.startswith(start)
    assert b"/Type3" not in first


@pytest.mark.parametrize(
    ("words", "exit_status", "message"),
    [
        ("--chart user", 2, "The charts are: coverage, users"),
        ("-o all.pdf", 2, "Name its charts with --chart"),
        ("-o users.jpg --chart users", 2, ".svg, .png or .pdf"),
        ("--chart users --country ir", 2, "charts by country"),
        ("--country zz", 1, "There are: ??, ae"),
        ("--months 2020-01", 1, "netstrata build"),
    ],
)
def test_a_refused_report_says_why(cli, demo, words, exit_status, message):
    assert (
        message in cli("report", "--data", demo / "data", *words.split(), status=exit_status).stderr
    )
    assert list(Path().iterdir()) == []


def test_without_matplotlib_the_page_works_and_a_figure_names_the_extra(cli, demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "netstrata.pipeline.analysis.charts.figure", raising=False)
    monkeypatch.delattr(netstrata.pipeline.analysis.charts, "figure", raising=False)
    cli("report", "--data", demo / "data")
    refusal = cli("report", "--data", demo / "data", "--chart", "users", status=1)
    assert "`figures` extra" in refusal.stderr
