"""Gathering the charts that the data allows, and saving all of them or one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from netstrata.pipeline.analysis.charts import page
from netstrata.pipeline.analysis.charts.chart import COVERAGE, Chart, Report
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.months import within
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core import files, words
from netstrata.pipeline.core.errors import NetstrataError, UsageError, explained
from netstrata.pipeline.sources.ooni import charts as ooni
from netstrata.pipeline.sources.ooni.series import OONI
from netstrata.pipeline.sources.tor.bridge_extra_infos.charts import chosen as bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.charts import network
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import (
    DESCRIPTORS,
    STATUSES,
    narrower,
    require_bridges,
    selection,
)
from netstrata.pipeline.sources.tor.bridges import ALL
from netstrata.pipeline.sources.tor.snowflakes import charts as broker
from netstrata.pipeline.sources.tor.snowflakes.series import BROKER

FIGURE_FORMATS = ("svg", "png", "pdf")


@dataclass(frozen=True)
class Section:
    names: tuple[str, ...]  # of its charts
    sources: tuple[str, ...]
    add: Callable[[Report, Query, Days], None]


_CHOSEN = Section(bridges.NAMES, (DESCRIPTORS,), bridges.add)
_NETWORK = Section(network.NAMES, (DESCRIPTORS, STATUSES), network.add)
SECTIONS = [
    _CHOSEN,
    _NETWORK,
    Section(broker.NAMES, (BROKER,), broker.add),
    Section(ooni.NAMES, (OONI,), ooni.add),
]
NAMES = [COVERAGE, *(name for section in SECTIONS for name in section.names)]
# They lead the page, one above the other: what bridges counted of a country, and what probes saw.
_SIDE_BY_SIDE = (COVERAGE, "users-by-country", "client-polls-by-country", "ooni-anomalies")


def save(query: Query, path: Path, chart: str = "", banner: str = "") -> list[str]:
    """The suffix chooses between a page and a figure. Returns notes on what is absent."""
    format = _format(path, words.split(chart))
    if format != "html":
        from netstrata.pipeline.analysis.charts import (
            figure,  # before the work, as Matplotlib may be missing
        )

    report = gather(query, chart)
    _check_countries(report, query)
    with explained(path), files.replacing_alone(path) as draft:
        if format == "html":
            draft.write_text(page.render(report, query.countries, banner), encoding="utf-8")
        else:
            figure.save(report.charts, report.days, query.countries, draft, format)
    return report.notes


def gather(query: Query, chart: str = "") -> Report:
    report, named = Report(), words.split(chart)
    for section in _sections(query, named, report):
        try:
            days = query.catalog.days(section.sources, query.days)
        except NetstrataError as absence:
            if section is _NETWORK and query[BRIDGES] == ALL:
                raise
            report.notes.append(str(absence))
            continue
        if DESCRIPTORS in section.sources:
            require_bridges(query.catalog, days, ALL if section is _NETWORK else selection(query))
        section.add(report, query, days)

    if report.coverage:
        rows = pl.concat(report.coverage).with_columns(partial=pl.col("value").round(2) < 1)
        note = "How much of each day was reported on: blue for all, orange for part, grey for none."
        report.charts.insert(0, Chart(COVERAGE, "Coverage", "share of the day", note, rows))
    if days_asked := query.days:
        report.charts = [
            replace(each, rows=within(each.rows, days_asked)) for each in report.charts
        ]
        report.events = [within(each, days_asked) for each in report.events]
    drawn = {each.name: each for each in report.charts if len(each.rows)}
    order = named or [name for name in (*_SIDE_BY_SIDE, *drawn) if name in drawn]
    if not order or not drawn.keys() >= set(order):
        nothing = f"There is nothing to draw. {query.catalog.contents()}"
        raise NetstrataError(next(iter(report.notes), nothing))
    report.charts = [drawn[name] for name in dict.fromkeys(order)]
    return report


def _sections(query: Query, charts: tuple[str, ...], report: Report) -> list[Section]:
    for chart in charts:
        if chart in _NETWORK.names and query[BRIDGES] not in ("", ALL):
            raise UsageError(f"{chart} is of all bridges. Leave out --bridges.")
    if charts and COVERAGE not in charts:
        return [section for section in SECTIONS if set(charts) & set(section.names)]
    if query[BRIDGES]:
        unwanted = _CHOSEN if query[BRIDGES] == ALL else _NETWORK
        return [section for section in SECTIONS if section is not unwanted]
    catalog = query.catalog
    if any(narrower(catalog, query.days or each.days, ALL) for each in catalog.of(DESCRIPTORS)):
        report.notes.append("The estimate for all bridges needs partitions built with all of them.")
    elif catalog.of(DESCRIPTORS):
        return SECTIONS
    return [section for section in SECTIONS if section is not _NETWORK]


def _format(path: Path, charts: tuple[str, ...]) -> str:
    listed = f"The charts are: {', '.join(NAMES)}."
    format = path.suffix[1:].lower()
    for chart in sorted(set(charts) - set(NAMES)):
        raise UsageError(f"There is no chart {chart!r}. {listed}")
    if format not in ("html", *FIGURE_FORMATS) or path.is_dir():
        raise UsageError(f"{path} should be a file that ends in .html, .svg, .png or .pdf.")
    if format != "html" and not charts:
        raise UsageError(
            f"{path} cannot hold the whole report. Name its charts with --chart. {listed}"
        )
    return format


def _check_countries(report: Report, query: Query) -> None:
    charts = [chart for chart in report.charts if chart.is_by_country]
    if query.countries and not charts:
        raise UsageError("--country applies to the charts by country, and none is drawn.")
    known = {code for chart in charts for code in chart.rows["country"].unique()}
    for code in sorted(set(query.countries) - known):
        raise NetstrataError(
            f"Nothing was reported of {code}. There are: {', '.join(sorted(known))}."
        )
