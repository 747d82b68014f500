"""The report as one HTML file, with its data, its script and Plotly inside."""

import re
from html import escape
from importlib import resources

import msgspec
import polars as pl

from netstrata.pipeline.analysis.charts.chart import COLOURS, COUNTRIES_SHOWN, SHADES, Report
from netstrata.pipeline.version import VERSION


def render(report: Report, countries: tuple[str, ...], banner: str) -> str:
    days = report.days
    content = {
        "days": pl.date_range(days.first, days.last, eager=True).to_list(),
        "colours": COLOURS,
        "shades": SHADES,
        "countriesShown": COUNTRIES_SHOWN,
        "countries": countries,
        "events": _events(report),
        "charts": [
            {
                "name": chart.name,
                "title": chart.title,
                "unit": chart.unit,
                "note": f"{chart.note} {chart.credit}".strip(),
                "caveat": chart.caveat,
                "credit": chart.credit,
                "byCountry": chart.is_by_country,
                "lines": chart.lines(days),
            }
            for chart in report.charts
        ],
    }
    parts = {
        "days": f"{days.first} to {days.last}",
        "version": VERSION,
        "banner": escape(banner),
        "style": _text(__package__, "page.css"),
        "script": _text(__package__, "page.js"),
        "plotly": _text("plotly", "package_data/plotly.min.js"),
        "content": msgspec.json.encode(content).decode().replace("<", "\\u003c"),
    }
    return re.sub(r"{{(\w+)}}", lambda name: parts[name[1]], _text(__package__, "page.html"))


def _events(report: Report) -> list[dict[str, object]] | None:
    """The latest first. None where there was nothing to judge."""
    if not report.events:
        return None
    order = ["date", "bridges", "country", "transport"]
    found = pl.concat(report.events).sort(order, descending=[True, True, False, False])
    return found.with_columns(pl.col(pl.Float64).round(0, "half_away_from_zero")).to_dicts()


def _text(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text(encoding="utf-8")
