"""Tasks that read the databases there are. They require nothing, so they never start a build.

luigi --module netstrata.tasks Series --name proxy-type --months 2022-10 --local-scheduler
"""

import hashlib
from pathlib import Path

import luigi

from netstrata.pipeline.analysis.series.filters import all_filters
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.version import method_version
from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import NetstrataError, explained
from netstrata.tasks.base import DataTask, with_options
from netstrata.tasks.queries import make_query


class _Figures(DataTask):
    """Complete while its file is the one that these options and databases would give."""

    path = luigi.Parameter(default="", description="The file to write [in DATA/figures]")
    months = luigi.Parameter(default="", description="Only these, as in 2022-09..2022-11")
    days = luigi.Parameter(default="", description="Only these, as in 2022-10-01..2022-10-07")
    bridges = luigi.Parameter(default="", description="all, a group, or hashed fingerprints")
    country = luigi.Parameter(default="", description="Two-letter codes")

    def query(self) -> Query:
        return make_query(
            self.data, self.months, self.days, bridges=self.bridges, country=self.country
        )

    def usual_name(self) -> str:
        raise NotImplementedError

    def write(self, query: Query, path: Path) -> None:
        raise NotImplementedError

    def output(self) -> luigi.LocalTarget:
        if self.path:
            return luigi.LocalTarget(self.path)
        data, name = Path(self.data), Path(self.usual_name())
        options = {key: value for key, value in self.param_kwargs.items() if value}
        if data.is_file() or options.keys() - {"data", "name", "chart"}:  # each gets its own file
            name = name.with_stem(f"{name.stem}-{_key(sorted(options.items()))[:8]}")
        return luigi.LocalTarget((data.parent if data.is_file() else data) / "figures" / name)

    def complete(self) -> bool:
        try:
            return self._receipt.read_text() == self._state(self.query())
        except (NetstrataError, OSError):
            return False

    def uses_polars(self) -> bool:
        return True

    def work(self) -> None:
        path = Path(self.output().path)
        with self.reporting(path.name, "write"), explained(path):
            self.write(query := self.query(), path)
            files.write(self._receipt, self._state(query).encode())

    @property
    def _receipt(self) -> Path:
        path = Path(self.output().path)
        return path.with_name(f".{path.name}.made-from")

    def _state(self, query: Query) -> str:
        written = Path(self.output().path).stat()
        asked = (self.task_id, query.filters, query.sections, method_version())
        return _key((asked, query.catalog.stamps, written.st_size, written.st_mtime_ns))


@with_options(all_filters())
class Series(_Figures):
    """One daily series as CSV, or as Parquet where the path ends so."""

    name = luigi.Parameter(description="As in userstats-bridge-transport-multi")
    provisional = luigi.BoolParameter(description="Also the days whose reports are still arriving")

    def query(self) -> Query:
        filters = {each.parameter: getattr(self, each.parameter) for each in all_filters()}
        return make_query(
            self.data, self.months, self.days, provisional=self.provisional, **filters
        )

    def usual_name(self) -> str:
        return f"{Path(self.name).name}.csv"

    def write(self, query: Query, path: Path) -> None:
        # Polars starts threads, and so must stay out of the process that Luigi forks workers from.
        from netstrata.pipeline.export.datasets import of_series
        from netstrata.pipeline.export.targets import File

        format = "parquet" if path.suffix.lower() == ".parquet" else "csv"
        File(path, format).write(of_series(self.name, query))


class Report(_Figures):
    """The HTML report, or one chart as SVG, PNG or PDF."""

    chart = luigi.Parameter(default="", description="As in users-by-country")

    def usual_name(self) -> str:
        return f"{Path(self.chart).name}.svg" if self.chart else "report.html"

    def write(self, query: Query, path: Path) -> None:
        from netstrata.pipeline.analysis.charts.report import save

        save(query, path, self.chart)


def _key(what: object) -> str:
    return hashlib.sha256(repr(what).encode()).hexdigest()
