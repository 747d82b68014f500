"""A monthly source of keyword-line records, less the reading of a single record."""

import hashlib
import re
import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from netstrata.pipeline.core.digests import Digest
from netstrata.pipeline.core.errors import DamagedError, damaged_input
from netstrata.pipeline.core.manifest import InputReport, Span
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.times import MONTH_PATTERN
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.partitions.containers import Piece, pieces
from netstrata.pipeline.partitions.remote import RemoteFile
from netstrata.pipeline.partitions.source import Input, Parsed, Source, with_shares
from netstrata.pipeline.sources.tor import collector
from netstrata.pipeline.sources.tor.lines import Fault, Unreadable
from netstrata.pipeline.sources.tor.records import RECORD_LIMIT, Record, records

_EXAMPLES = 3
_NAMED_KEYWORDS = 100
_HEX = re.compile(r"[0-9a-f]{20}")


class Scanner(ABC):
    """Reads records and holds what is distinct about them, in groups that factor separately."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.unknown_keywords: Counter[str] = Counter()
        self.is_full = False

    @abstractmethod
    def read(self, record: str) -> Sequence[Fault]:
        """Take in a record and return its bad lines. Raises `Unreadable` for a bad record."""

    @abstractmethod
    def drain(self) -> Iterable[tuple[str, bytes]]:
        """Hand over and forget what is held, as the name of a group and some of its content."""

    def note_unknown(self, keywords: Iterable[str]) -> None:
        known = self.unknown_keywords
        for keyword in keywords:
            is_named = keyword in known or (
                len(known) < _NAMED_KEYWORDS and not _HEX.search(keyword)
            )
            known[keyword if is_named else "(others)"] += 1


class TorSource(Source):
    period_pattern = MONTH_PATTERN
    first_keyword: str  # starts a record
    month_keyword: str  # its time decides a loose record's month
    record_limit = RECORD_LIMIT
    fetch_options = (collector.OPTION,)

    def is_fetched_by_default(self, options: Mapping[str, str]) -> bool:
        return True

    def remote_files(
        self, periods: Sequence[str], options: Mapping[str, str]
    ) -> dict[str, list[RemoteFile]]:
        return collector.listing(options["collector"], self)

    @abstractmethod
    def scanner(self, options: dict[str, str]) -> Scanner: ...

    @abstractmethod
    def factor_group(self, group: str, contents: Iterable[bytes]) -> Iterable[Rows]: ...

    def periods(self, pieces: Iterable[Piece], file: Digest) -> dict[str, Digest]:
        hashes: dict[str, hashlib._Hash] = {}
        sizes: Counter[str] = Counter()
        for month, (*_, text) in self._dated(
            records(pieces, self.first_keyword, self.record_limit)
        ):
            hashes.setdefault(month, hashlib.sha256()).update(text.encode("latin-1"))
            sizes[month] += len(text)
        return {month: Digest(sha.hexdigest(), sizes[month]) for month, sha in hashes.items()}

    def _dated(self, found: Iterable[Record]) -> Iterator[tuple[str, Record]]:
        """A record with no readable month goes with its neighbour, to be rejected there."""
        line = re.compile(
            rf"^[ \t]*{self.month_keyword}[ \t]+({MONTH_PATTERN})-", re.M | re.I | re.A
        )
        month, waiting = "", []
        for record in found:
            waiting.append(record)
            if match := line.search(record[-1]):
                month = match[1]
            if month:
                yield from ((month, each) for each in waiting)
                waiting.clear()
            elif len(waiting) > 100:
                break
        if not month:
            raise DamagedError(f"it starts with no record that has a `{self.month_keyword}` date")

    def parse(
        self,
        partition: object,
        inputs: Sequence[Input],
        options: dict[str, str],
        target: Path,
        progress: Progress,
    ) -> Parsed:
        scanner, parsed = self.scanner(options), Parsed([], [])
        with sqlite.writing(target) as stage:
            stage.executescript(sqlite.script(__package__, "stage.sql"))
            stage.execute("BEGIN")
            for each, share in with_shares(inputs, progress):
                with damaged_input(each.path):
                    self._scan(each, scanner, stage, parsed, share)
            stage.executemany("INSERT INTO groups VALUES (?, ?)", scanner.drain())
            stage.execute("COMMIT")
        return parsed

    def _scan(
        self,
        source: Input,
        scanner: Scanner,
        stage: sqlite3.Connection,
        parsed: Parsed,
        progress: Progress,
    ) -> None:
        report = InputReport(source.content.sha256, source.content.size)
        with closing(source.blocks(progress, depth=16)) as blocks:
            found = records(pieces(blocks), self.first_keyword, self.record_limit)
            if source.period:
                found = (record for month, record in self._dated(found) if month == source.period)
            for record in found:
                try:
                    faults = scanner.read(record[-1])
                    report.records += 1
                except Unreadable as error:
                    faults = [(0, str(error))]
                for offset, reason in faults:
                    report.rejects += 1
                    place = self._reject(stage, record, offset, reason)
                    if len(parsed.examples) < _EXAMPLES:
                        parsed.examples.append(f"{source.path}, {place}: {reason}")
                if scanner.is_full:
                    stage.executemany("INSERT INTO groups VALUES (?, ?)", scanner.drain())
        if not report.records and not source.period:
            first = f" ({reason})" if report.rejects else ""
            raise DamagedError(f"it holds no usable record of {self.name}{first}")
        report.skipped, report.unknown_keywords = (
            dict(scanner.skipped),
            dict(scanner.unknown_keywords),
        )
        scanner.skipped.clear()
        scanner.unknown_keywords.clear()
        parsed.reports.append(report)

    def _reject(self, stage: sqlite3.Connection, record: Record, offset: int, reason: str) -> str:
        name, member, line, text = record
        place = f"line {line + offset}"
        if name is not None:
            path = name.decode("latin-1").removeprefix("./")
            place = f"{path if self.public_name.fullmatch(path) else f'member {member}'}, {place}"
        fingerprint = hashlib.sha256(text.encode("latin-1")).hexdigest()[:16]
        stage.execute(
            "INSERT OR IGNORE INTO rejects VALUES (?, ?, ?)", (place, reason, fingerprint)
        )
        return place

    def factor(self, parsed: Path, progress: Progress) -> Iterator[Rows]:
        with sqlite.reading(parsed) as stage:
            total = sqlite.value(stage, "SELECT count(DISTINCT name) FROM groups")
            rows = stage.execute("SELECT name, content FROM groups ORDER BY name")
            for done, (name, group) in enumerate(groupby(rows, itemgetter(0))):
                yield from self.factor_group(name, map(itemgetter(1), group))
                progress(done / total)
            rejects = stage.execute("SELECT * FROM rejects")
            yield from (("rejects", some) for some in iter(partial(rejects.fetchmany, 10_000), []))

    def span(self, connection: sqlite3.Connection) -> Span | None:
        begin, end = connection.execute("SELECT min(begin), max(end) FROM intervals").fetchone()
        return Span(begin, end) if begin else None
