"""From the files and folders that a user names to the partitions that they feed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pipeline import http, registry, words
from pipeline.artifacts import dump, manifest
from pipeline.digests import Digest
from pipeline.errors import NetstrataError, Unrecognised, UsageError, damaged_input, explained
from pipeline.inputs import collector
from pipeline.inputs.remote import RemoteFile
from pipeline.inputs.survey import survey
from pipeline.partition import DATABASE_SUFFIX, Partition, stages_folder
from pipeline.source import Input, Source
from pipeline.sources.bridge_statuses import BridgeStatuses
from pipeline.sources.ooni import Ooni, bucket
from pipeline.stores import index, open_mirror
from pipeline.times import covering, is_asked, period_range, ranges_text

_OUTPUTS = (DATABASE_SUFFIX, dump.SUFFIX, manifest.SUFFIX)


@dataclass
class Share:
    """What a partition gets. A damaged file that is named for it fails it."""

    inputs: list[Input] = field(default_factory=list)
    damaged: dict[Path, str] = field(default_factory=dict)
    remote: list[RemoteFile] = field(default_factory=list)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(map(str, [*(each.path for each in self.inputs), *self.damaged, *self.remote]))


@dataclass
class Plan:
    data: Path
    source: Source | None
    periods: list[str] | None  # the months or the days asked for
    shares: dict[Partition, Share] = field(default_factory=lambda: defaultdict(Share))
    problems: list[str] = field(default_factory=list)  # with files that name no partition
    passed_over: list[str] = field(default_factory=list)  # files in folders, of no source

    @classmethod
    def selecting(cls, data: Path, source: str, months: str, days: str = "") -> "Plan":
        named = registry.source_named(source) if source else None
        return cls(data, named, period_range(months, days))

    def narrowed(self, origin: str | None = None) -> "Plan":
        """Only the source and periods asked for. An `origin` should have each of those periods."""
        offered = sorted((p for p in self.shares if self.source in (None, p.source)), key=str)
        chosen = [p for p in offered if is_asked(p.period, self.periods)]
        self.shares = {partition: self.shares[partition] for partition in chosen}
        lacking = [
            period
            for period in (self.periods or () if origin else ())
            if not any(is_asked(p.period, [period]) for p in chosen)
        ]
        if origin and (lacking or not chosen):
            has = ranges_text(p.period[:7] for p in offered if p.period[0].isdigit()) or "no month"
            what = " ".join(
                filter(None, [self.source.name if self.source else "", ranges_text(lacking)])
            )
            self.problems.append(f"{origin} has nothing of {what or 'any source'}. It has {has}.")
        return self

    def add(self, given: Path) -> None:
        if given.is_dir():
            with explained(given):
                for path in _files_in(given, stages_folder(self.data).resolve()):
                    self._add_file(path, is_named=False)
        elif given.is_file():
            self._add_file(given, is_named=True)
        elif given.exists():
            raise UsageError(
                f"{given} is not a file or a folder. Save its content to a file first."
            )
        else:
            self._add_deleted(given)

    def _add_file(self, path: Path, is_named: bool) -> None:
        try:
            with explained(path), damaged_input(path):
                finding = survey(path, self.data, self.source if is_named else None)
        except NetstrataError as error:
            if claimed := self._claimed(path):
                self.shares[claimed].damaged[path] = str(error)
            elif is_named or not isinstance(error.__cause__, Unrecognised) or _has_known_name(path):
                self.problems.append(str(error))
            else:
                self.passed_over.append(f"{path}: {error.__cause__}")
            return
        source = registry.source_named(finding.source)
        for period, content in finding.periods.items():
            only = None if finding.is_whole else period
            part = Input(path, finding.file, content, only, is_private=finding.is_private)
            self.shares[Partition(self.data, source, period)].inputs.append(part)

    def _add_deleted(self, path: Path) -> None:
        """An archive that was built and then deleted still stands for what it held."""
        partition = self._claimed(path)
        known = partition and partition.read_manifest()
        if not (partition and known and (sha256 := known.history.input_names.get(path.name))):
            raise UsageError(f"{path} does not exist.")
        for report in known.identity.inputs:
            if report.sha256 == sha256:
                file = Digest(sha256, report.size)
                self.shares[partition].inputs.append(Input(path, file, file, None))

    def _claimed(self, path: Path) -> Partition | None:
        for source in registry.SOURCES:
            if period := source.claims(path):
                return Partition(self.data, source, period)
        return None


def plan(
    paths: Iterable[str], data: Path, source: str = "", months: str = "", days: str = ""
) -> Plan:
    """With no paths, the partitions that the data folder has."""
    result = Plan.selecting(data, source, months, days)
    for path in (paths := list(paths)):
        if http.is_url(path):
            raise UsageError("An input is a local file. To fetch, give --months and no input.")
        result.add(Path(path))
    if not paths:
        kept = [
            Partition(data, each, p) for each in registry.SOURCES for p in each.kept_periods(data)
        ]
        result.shares = {partition: Share() for partition in [*Partition.all_in(data), *kept]}
    return result.narrowed()


def plan_fetch(url: str, data: Path, source: str, months: str, all_bridges: bool = True) -> Plan:
    result = Plan.selecting(data, source, months)
    for (owner, month), remote in collector.listing(url).items():
        # Statuses are large, and serve only the estimate for all bridges.
        if source or all_bridges or not isinstance(owner, BridgeStatuses):
            result.shares[Partition(data, owner, month)].remote = remote
    return result.narrowed(origin=url)


def plan_bucket(url: str, data: Path, months: str, days: str, countries: str, tests: str) -> Plan:
    result = Plan.selecting(data, Ooni.name, months, days)
    if not result.periods or not result.source:
        raise UsageError("To fetch from OONI's bucket, give --days or --months.")
    wanted = covering(result.periods, like="YYYY-MM-DD")
    listed = bucket.listing(url, wanted, words.countries(countries), words.split(tests))
    for day, remote in listed.items():
        result.shares[Partition(data, result.source, day)].remote = remote
    if not listed:
        result.problems.append(f"{url} has no such measurements for {ranges_text(wanted)}.")
    return result.narrowed()


def plan_pull(url: str, data: Path, source: str, months: str, days: str = "") -> Plan:
    result = Plan.selecting(data, source, months, days)
    for key in index.manifest_keys(open_mirror(url)):
        try:
            name = Path(key).name.removesuffix(manifest.SUFFIX)
            result.shares[Partition.named(data, name)] = Share()
        except UsageError:
            result.passed_over.append(f"{key}: this netstrata does not know its source")
    return result.narrowed(origin=url)


def _files_in(folder: Path, stages: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = {stages}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        place = Path(parent)
        if place.resolve() in seen:
            folders.clear()
            continue
        seen.add(place.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and not name.endswith(_OUTPUTS):
                path = place / name
                if path.is_file() or not path.exists():  # a broken link is reported, a pipe is not
                    yield path


def _has_known_name(path: Path) -> bool:
    tails = ("/".join(path.parts[-depth:]) for depth in (1, 3, 4))
    return any(source.public_name.fullmatch(tail) for tail in tails for source in registry.SOURCES)
