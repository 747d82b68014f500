"""`netstrata.report`."""

from pathlib import Path

from netstrata.pipeline.analysis.charts.report import save
from netstrata.tasks.api import Place
from netstrata.tasks.queries import make_query


def report(
    path: Place = "report.html",
    data: Place = "data",
    *,
    chart: str = "",
    months: str = "",
    days: str = "",
    bridges: str = "",
    country: str = "",
) -> Path:
    """Write the report or, where `path` ends in .svg, .png or .pdf, the charts named."""
    save(make_query(data, months, days, bridges=bridges, country=country), Path(path), chart)
    return Path(path)
