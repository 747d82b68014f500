"""Writing a site's files into a folder."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from netstrata.pipeline.analysis.charts.report import page_text
from netstrata.pipeline.analysis.events.listing import findings
from netstrata.pipeline.analysis.events.signal import licences
from netstrata.pipeline.analysis.series import feeds
from netstrata.pipeline.analysis.series.definitions import all_series
from netstrata.pipeline.analysis.series.filters import all_filters
from netstrata.pipeline.analysis.series.notes import Notes
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.export.datasets import of_series
from netstrata.pipeline.export.formats import write_csv, write_parquet
from netstrata.pipeline.site import feed, package
from netstrata.pipeline.site.package import FEED, PAGE, About, Json
from netstrata.pipeline.stores import releases

_WRITERS = {"csv": write_csv, "parquet": write_parquet}


@dataclass
class Draft:
    resources: list[Json] = field(default_factory=list)  # the page is last, as it links to the rest
    left_out: dict[str, str] = field(default_factory=dict)  # why, by series


def write(
    folder: Path, query: Query, about: About, release_names: list[str], progress: Progress
) -> Draft:
    draft = Draft()
    (folder / "series").mkdir()
    built = [s for s in all_series() if not s.views or _built_sources(query, s)]
    for done, series in enumerate(built):
        try:
            draft.resources += _series(folder, series, _suited(query, series))
        except NetstrataError as error:
            draft.left_out[series.name] = str(error)
        progress((done + 1) / (len(built) + 1))

    days = feeds.days(query, ())
    (folder / FEED).write_bytes(feed.atom(findings(query, days).events, about, days.last))
    links = [
        ("Events as a feed", FEED),
        ("Columns, units, sources, licences and citation", package.KEY),
        *((Path(each["path"]).name, each["path"]) for each in draft.resources),
        *((f"Release {name}", releases.key(name)) for name in release_names),
    ]
    (folder / PAGE).write_text(page_text(query, title=about.title, links=links), encoding="utf-8")
    draft.resources += [
        package.resource(folder, FEED, "The newest drops and rises."),
        package.resource(folder, PAGE, "The report, with charts of all sources."),
    ]
    return draft


def _built_sources(query: Query, series: Series) -> list[str]:
    in_use = (view for view in series.views if all(map(query.catalog.of, view.sources)))
    return sorted({name for view in in_use for name in view.sources})


def _suited(query: Query, series: Series) -> Query:
    """Without the filters that do not apply to the series."""
    taken = {each.name for each in all_filters() if series.takes(each, query)}
    filters = {name: text for name, text in query.filters.items() if name in taken}
    return replace(query, filters=filters, notes=Notes())


def _series(folder: Path, series: Series, query: Query) -> list[Json]:
    resources = []
    licence = (not series.views and licences(query.catalog.sources)) or series.licence
    for format, write_rows in _WRITERS.items():
        key = f"series/{series.name}.{format}"
        with (folder / key).open("wb") as file:
            write_rows(of_series(series.name, query), file)
        resources.append(package.resource(folder, key, series.description, licence))
    sources = _built_sources(query, series) or query.catalog.sources
    resources[0] |= package.table(series, query, sources)
    return resources
