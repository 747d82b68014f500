"""What is asked of one partition, and how much of that it already has."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pipeline import http
from pipeline.artifacts import dump
from pipeline.artifacts.manifest import Dump, Manifest
from pipeline.errors import NetstrataError, UsageError
from pipeline.inputs.collector import RemoteFile
from pipeline.inputs.plan import Share, plan
from pipeline.options import Option
from pipeline.partition import Partition, file_cache
from pipeline.source import Input
from pipeline.version import VERSION


@dataclass(frozen=True)
class Job:
    """Its properties look at the disk once. `dataclasses.replace(job)` gives a fresh look."""

    partition: Partition
    paths: tuple[str, ...] = ()  # none: finish what the partition has
    # The source's options as they were typed. None: whichever the partition has.
    typed: Mapping[str, str] | None = field(default_factory=dict)
    replace: bool = False
    strict: bool = False
    level: int | None = None  # none: any dump will do
    store: str | None = None
    drop_raw: bool = False

    @cached_property
    def manifest(self) -> Manifest | None:
        try:
            return self.partition.read_manifest()
        except NetstrataError:
            if self.replace:
                return None
            raise

    @cached_property
    def inputs(self) -> list[Input]:
        if not self.paths:
            if self.replace:
                raise UsageError("--replace needs the inputs to build from.")
            return []
        paths = [path for path in self.paths if not http.is_url(path)]
        found = plan(paths, self.partition.data, self.partition.source.name) if paths else None
        share = found.shares.get(self.partition, Share()) if found else Share()
        for problem in [*share.damaged.values(), *(found.problems if found else [])]:
            raise NetstrataError(problem)
        share.inputs += [
            self._remote(RemoteFile.parse(url)) for url in self.paths if http.is_url(url)
        ]
        if not share.inputs:
            raise NetstrataError(f"None of the inputs has records for {self.partition}.")
        distinct = {each.content: each for each in share.inputs}
        return [distinct[content] for content in sorted(distinct)]

    def _remote(self, file: RemoteFile) -> Input:
        period = None if ".tar" in file.name else self.partition.period
        return Input(
            self.partition.raw_folder / file.name, file.digest, file.digest, period, file.url
        )

    @cached_property
    def options(self) -> dict[str, str]:
        """As a manifest has them. With no inputs, one that is left out is the partition's own."""
        options, typed = self.partition.source.options, self.typed or {}
        values = {option.name: option.default for option in options}
        if self.manifest and (self.typed is None or not self.paths):
            values = self.manifest.identity.options
        return values | {
            option.name: self._stored(option, text)
            for option in options
            if (text := typed.get(option.name)) and text != option.default
        }

    def _stored(self, option: Option, text: str) -> str:
        value = option.spelt(text)
        if option.names_file:
            return file_cache(self.partition.data).digest(Path(value)).sha256
        return value

    @property
    def parse_options(self) -> dict[str, str]:
        """With a file's path in place of its hash."""
        files = {option.name for option in self.partition.source.options if option.names_file}
        return self.options | {name: v for name, v in (self.typed or {}).items() if name in files}

    @cached_property
    def covering(self) -> Manifest | None:
        """The manifest, if it describes all that is asked for."""
        return self.manifest if self.manifest and self.is_covered_by(self.manifest) else None

    def is_covered_by(self, known: Manifest) -> bool:
        return (
            self._has_asked_inputs(known)
            and known.identity.format == self.partition.source.format
            and not (self.strict and known.identity.rejects)
        )

    def accepts(self, made: Dump | None) -> bool:
        return bool(made and made.format == dump.FORMAT and self.level in (None, made.level))

    def _has_asked_inputs(self, known: Manifest) -> bool:
        asked, held = {each.content for each in self.inputs}, known.identity.input_digests
        has_inputs = asked == held if self.replace else asked <= held
        return has_inputs and known.identity.options == self.options

    @cached_property
    def base(self) -> Manifest | None:
        """The manifest of the rows that building adds to. Refuses wherever rows would be lost."""
        partition, known = self.partition, self.manifest
        if not known:
            if not self.inputs:
                raise NetstrataError(
                    f"{partition} is not built. Name the archive to build it from."
                )
            return None
        if self.replace:
            return (
                known if self._has_asked_inputs(known) and partition.has_database(known) else None
            )
        for option in partition.source.options:
            built, asked = (o.get(option.name, "") for o in (known.identity.options, self.options))
            if built != asked:
                raise NetstrataError(
                    f"{partition} was built {option.difference(built, asked)} to add to it, or "
                    "--replace with all of its inputs to start it afresh."
                )
        if partition.has_database(known):
            return known
        if partition.database.exists():
            raise NetstrataError(
                f"{partition.database} has changed since it was built. Move it away and run again "
                "to get it back from its dump or its inputs, or start it afresh with --replace."
            )
        if partition.has_dump(known):
            return known
        if lost := known.identity.input_digests - {each.content for each in self.inputs}:
            raise NetstrataError(
                f"{partition} has lost its database and has no sound dump. Name all the inputs in "
                f"{partition.manifest} ({len(lost)} missing), or start it afresh with --replace."
            )
        return None

    @cached_property
    def pending(self) -> list[Input]:
        held = self.base.identity.input_digests if self.base else set()
        return [each for each in self.inputs if each.content not in held]

    def stage_file(self, suffix: str) -> Path:
        """Named for all that its content depends on, so that no other run can mistake it."""
        asked = (
            VERSION,
            self.partition.source.format,
            self.options,
            [i.content for i in self.pending],
        )
        return self.partition.stage_file(
            hashlib.sha256(repr(asked).encode()).hexdigest()[:16], suffix
        )
