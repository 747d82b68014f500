"""The report as one HTML file, with its data, its scripts and the D3 library inside."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from html import escape
from importlib import resources

import msgspec
import numpy as np
import polars as pl

from netstrata.pipeline.analysis.charts import marks, style
from netstrata.pipeline.analysis.charts.chart import Chart, Line
from netstrata.pipeline.analysis.charts.marks import Mark
from netstrata.pipeline.analysis.charts.section import Report, all_sections
from netstrata.pipeline.analysis.events.listing import Findings
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.spreadsheets import FORMULA_START
from netstrata.pipeline.core.threads import in_order
from netstrata.pipeline.core.times import ranges_text
from netstrata.pipeline.version import VERSION

_SCRIPTS = ("data", "view", "lines", "plot", "reading", "saving", "events", "main")
_FIGURES = ("value", "low", "high", "count", "partial", "origin")

TITLE = "Tor users and blocking"
Links = Sequence[tuple[str, str]]  # labels, and addresses relative to the page


def render(
    report: Report,
    query: Query,
    found: Findings,
    own: Sequence[Mark] = (),
    log: bool = False,
    title: str = TITLE,
    links: Links = (),
) -> str:
    days = report.days
    content = msgspec.json.encode(
        _content(report, query, found, own) | {"log": log, "links": links}
    )
    parts = {
        "title": escape(title),
        "feeds": "".join(
            f'<link rel="alternate" type="application/atom+xml" href="{escape(address)}">'
            for _, address in links
            if address.endswith(".atom")
        ),
        "days": f"{days.first} to {days.last}",
        "version": VERSION,
        "banner": escape(style.MADE_UP, quote=False) if report.is_made_up else "",
        "style": _text("page.css"),
        "d3": f"/* D3: {_text('d3/LICENSE')}*/\n{_text('d3/d3.min.js')}",
        "script": "\n".join(['"use strict";', *(_text(f"{name}.js") for name in _SCRIPTS)]),
        "content": content.replace(b"<", b"\\u003c").decode(),
    }
    return re.sub(r"{{(\w+)}}", lambda name: parts[name[1]], _text("page.html"))


def _content(
    report: Report, query: Query, found: Findings, own: Sequence[Mark]
) -> dict[str, object]:
    start, end = report.days.first, report.days.last
    topics = {chart: marks.topics_of(chart, chart.lines) for chart in report.charts}
    events = [
        *map(marks.detected, found.events.to_dicts()),
        *(mark for mark in own if any(mark.suits(*each) for each in topics.items())),
    ]
    changes = [mark for chart in report.charts for mark in marks.changes_of(chart)]
    all_marks = sorted(
        {each for each in (*events, *changes) if each.last >= start and each.first <= end},
        key=lambda each: (each.first, each.weight, repr(each)),
    )
    lines = [line for chart in report.charts for line in chart.lines]
    countries = {line.country for line in lines if line.country}
    unjudged = found.unjudged.sort("signal", "date").select("signal", "date", "last", "why")
    return {
        "first": start,
        "days": (end - start).days + 1,
        "madeUp": style.MADE_UP if report.is_made_up else "",
        "countries": query.countries,
        "countryNames": {code: style.country_name(code) for code in sorted(countries)},
        "transports": list(dict.fromkeys(line.transport for line in lines if line.transport)),
        "charts": [_chart(chart, start, all_marks) for chart in report.charts],
        "marks": [vars(each) | _span(each.first, each.last, start) for each in all_marks],
        "signals": found.signals,
        "unjudged": [
            {"signal": signal, "why": why} | _span(first, last, start)
            for signal, first, last, why in unjudged.rows()
        ],
        "missing": list(_missing(report, query)),
        "terms": sorted(report.terms.items(), key=lambda term: term[0].lower()),
        "colours": style.COLOURS,
        "dashes": style.DASHES,
        "shades": [each._asdict() for each in style.SHADES],
        "markStyles": {kind: each._asdict() for kind, each in style.MARKS.items()},
        "linesShown": style.LINES_SHOWN,
        "countriesShown": style.COUNTRIES_SHOWN,
        "squeezed": style.SQUEEZED,
        "withheld": style.WITHHELD,
        "formulaStart": FORMULA_START,
    }


def _span(first: date, last: date, start: date) -> dict[str, object]:
    return {"first": (first - start).days, "last": (last - start).days}


def _chart(chart: Chart, start: date, all_marks: list[Mark]) -> dict[str, object]:
    columns = [name for name in _FIGURES if name in chart.rows.columns]
    origins = sorted(chart.rows["origin"].unique()) if "origin" in columns else []
    topics, changes = marks.topics_of(chart, chart.lines), marks.changes_of(chart)

    def is_marked(mark: Mark) -> bool:
        return mark in changes if mark.kind == "change" else mark.suits(chart, topics)

    def described(line: Line) -> dict[str, object]:
        words = {"country": line.country, "label": line.label, "subject": line.subject}
        packed = _packed(line, columns, origins)
        return {**words, **_span(line.days.first, line.days.last, start), "packed": packed}

    texts = ("name", "title", "whose", "unit", "note", "credit", "caveat", "band", "counted")
    return {name: getattr(chart, name) for name in texts} | {
        "byCountry": chart.is_by_country,
        "isStrip": chart.is_strip,
        "columns": columns,
        "origins": origins,
        "withheld": [(day - start).days for day in chart.withheld],
        "marks": [
            at for at, mark in enumerate(all_marks) if not chart.is_strip and is_marked(mark)
        ],
        "lines": list(in_order(described, chart.lines)),
    }


def _packed(line: Line, columns: list[str], origins: list[str]) -> bytes:
    """Hundredths as doubles, with all first bytes first and so on, which halves them once more."""
    if origins:
        numbered = line.rows["origin"].cast(pl.Enum(origins)).to_physical()
        line = replace(line, rows=line.rows.with_columns(numbered))
    figures = np.concatenate([line.daily(name, line.days) for name in columns])
    planes = np.round(figures * 100).astype("<f8").view(np.uint8).reshape(-1, 8).T
    return zlib.compress(planes.tobytes(), 3)


def _missing(report: Report, query: Query) -> Iterable[tuple[str, str]]:
    titles = {name: section.title for section in all_sections() for name in section.names}
    for absence in report.absences:
        sections = ", ".join(dict.fromkeys(titles[name] for name in absence.names))
        yield f"{sections} ({', '.join(absence.names)})", absence.why
    for source, months in sorted(query.notes.unbuilt.items()):
        yield f"Months of {source}", f"It is not built for {ranges_text(months)}."
    if days := query.notes.withheld:
        why = "are withheld, as an estimate can be far too high until all its reports have come."
        yield "The newest estimates", f"Those of {ranges_text(days)} {why}"


def _text(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
