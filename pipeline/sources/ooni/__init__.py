"""OONI's measurements: YAML reports by way of a private archive, and today's JSON.

The modules that read them load several libraries, and are imported when there is work for them.
"""

import hashlib
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from netstrata.pipeline.core import words
from netstrata.pipeline.core.digests import Digest, digest
from netstrata.pipeline.core.errors import NotYet
from netstrata.pipeline.core.manifest import Span
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.times import DAY_PATTERN, covering, is_day
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.partitions.containers import Piece
from netstrata.pipeline.partitions.options import Option
from netstrata.pipeline.partitions.remote import RemoteFile
from netstrata.pipeline.partitions.source import Input, Parsed, Source
from netstrata.pipeline.sources.ooni import archive, bridge_db, bucket
from netstrata.pipeline.sources.ooni.archive import Day, Receipt

if TYPE_CHECKING:
    from netstrata.pipeline.partitions.partition import Partition

_YAML_START = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*+(?:---\s|\w+: )")
_YAML_KEY = re.compile(r"\b(?:test_name|probe_cc|software_name|test_runtime|input):\s")
_JSON_KEY = re.compile(r'"(?:probe_cc|test_keys|measurement_start_time)"\s*:')


def is_yaml_report(start: str) -> bool:
    return bool(_YAML_START.match(start) and _YAML_KEY.search(start))


def _checked_list(path: str) -> str:
    bridge_db.read(Path(path))
    return path


class Ooni(Source):
    name = "ooni"
    options = (
        Option(
            "bridge-db",
            "FILE",
            "OONI's bridge_db.json, to name bridges by.",
            spelt=_checked_list,
            names_file=True,
            is_stored=False,
        ),
    )
    fetch_options = bucket.OPTIONS
    period_pattern = DAY_PATTERN
    public_name = re.compile("|".join(re.sub(r"\?P<\w+>", "", key.pattern) for key in bucket.KEYS))
    tables = sqlite.script(__name__, "tables.sql")
    indexes = "CREATE INDEX IF NOT EXISTS measurements_by_report ON measurements (report)"
    rules = MergeRules(
        units="measurements",
        identity="report, position, measurement_start_time",
        rank="bridge_hashed_fingerprint NOT NULL",
    )
    is_continuous = False
    reads_archives = False
    parses_on_two_cores = False
    licence = "CC BY-NC-SA 4.0, Open Observatory of Network Interference (OONI)"
    extra_tasks = "netstrata.tasks.sources.ooni"
    slow_imports = (f"{__name__}.parsing", f"{__name__}.streams")

    def remote_files(
        self, periods: Sequence[str], options: Mapping[str, str]
    ) -> dict[str, list[RemoteFile]]:
        days = covering(periods, like="YYYY-MM-DD")
        countries, tests = words.countries(options["country"]), words.split(options["test"])
        return bucket.listing(options["ooni-bucket"], days, countries, tests)

    def recognises(self, start: str) -> bool:
        is_json = start.lstrip()[:1] in ("{", "[") and _JSON_KEY.search(start)
        return is_yaml_report(start) or bool(is_json and not self.objection(start))

    def objection(self, start: str) -> str | None:
        if re.match(r'\{.*"record_type"\s*:\s*"header"', start):
            return "it is a stream, which is made from reports and is not read back"
        return None

    def is_private(self, start: str) -> bool:
        return is_yaml_report(start)

    def whole_period(self, path: Path, start: str, is_archive: bool) -> str | None:
        if is_yaml_report(start):
            from netstrata.pipeline.sources.ooni.reports import canonical_name

            return canonical_name(path, path.name)[:10]
        for key in bucket.KEYS:
            if match := key.search(path.absolute().as_posix()):
                day = "{}{}{}{}-{}{}-{}{}".format(*match["day"])
                return day if is_day(day) else None
        return None

    def periods(self, pieces: Iterable[Piece], file: Digest) -> dict[str, Digest]:
        from netstrata.pipeline.sources.ooni.from_json import dated, measurements

        sizes: Counter[str] = Counter()
        for day, document in dated(measurements(content for _, content, _ in pieces)):
            sizes[day] += len(document.text)
        return {
            day: Digest(hashlib.sha256(f"{file.sha256} {day}".encode()).hexdigest(), size)
            for day, size in sizes.items()
        }

    def example_inputs(self, month: str) -> str:
        return f"--months {month} --test {','.join(bucket.DEFAULT_TESTS)}"

    def kept_periods(self, data: Path) -> list[str]:
        return [day.day for day in archive.days(data)]

    def public_inputs(
        self, partition: "Partition", given: list[Input], typed: Mapping[str, str]
    ) -> list[Input]:
        day = Day(partition.data, partition.period)
        if not has_reports(day, given):
            return given
        if not (receipt := current_receipt(day, given, typed)):
            raise NotYet(f"The streams of {day.day} are not up to date. Run again.")
        stream = Input(day.public, receipt.public, receipt.public, None)
        return [stream, *(each for each in given if not each.is_private)]

    def parse(
        self,
        partition: "Partition",
        inputs: Sequence[Input],
        options: dict[str, str],
        target: Path,
        progress: Progress,
    ) -> Parsed:
        from netstrata.pipeline.sources.ooni.parsing import parse

        return parse(Day(partition.data, partition.period), inputs, target, progress)

    def factor(self, parsed: Path, progress: Progress) -> Iterable[Rows]:
        from netstrata.pipeline.sources.ooni.parsing import factor

        return factor(parsed, progress)

    def span(self, connection: sqlite3.Connection) -> Span | None:
        begin, end = connection.execute(
            "SELECT min(time), datetime(max(time), '+1 second') FROM (SELECT start_time AS time"
            " FROM reports UNION ALL SELECT measurement_start_time FROM measurements)"
        ).fetchone()
        return Span(begin, end) if begin else None

    def clean(self, partition: "Partition") -> list[Path]:
        """The streams, if the day's raw reports can bring them back."""
        day = Day(partition.data, partition.period)
        receipt = day.last_receipt()
        is_safe = receipt and receipt.reports.keys() <= day.stamps().keys()
        return [day.raw, day.public] if is_safe else []

    def search_for_leaks(self, partition: "Partition") -> None:
        from netstrata.pipeline.sources.ooni import leaks

        day = Day(partition.data, partition.period)
        secrets = leaks.Secrets.read(day.secrets)
        for path, search in (
            (partition.dump, leaks.search_file),
            (partition.manifest, leaks.search_file),
            (partition.database, leaks.search_database),
            (day.public, leaks.search_stream),
        ):
            if path.exists():
                search(path, secrets)


def has_reports(day: Day, given: Iterable[Input]) -> bool:
    return any(each.is_private for each in given) or bool(day.reports())


def current_receipt(day: Day, given: Iterable[Input], typed: Mapping[str, str]) -> Receipt | None:
    listed = digest(Path(path)) if (path := typed.get("bridge-db")) else None
    return day.current_receipt((each.file for each in given if each.is_private), listed)
