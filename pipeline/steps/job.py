"""What is asked of one partition, and how much of that it already has."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline import bridges as bridge_selection
from pipeline import http
from pipeline.artifacts import dump
from pipeline.artifacts.manifest import Dump, Manifest
from pipeline.errors import NetstrataError, UsageError
from pipeline.inputs.collector import RemoteFile
from pipeline.inputs.plan import Share, plan
from pipeline.partition import Partition
from pipeline.source import Input
from pipeline.version import VERSION


@dataclass(frozen=True)
class Job:
    """Its properties look at the disk once. `dataclasses.replace(job)` gives a fresh look."""

    partition: Partition
    paths: tuple[str, ...] = ()  # none: finish what the partition has
    bridges: str | None = bridge_selection.ALL  # none: whichever it has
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
        if not (self.paths and self.bridges) and self.manifest:
            return self.manifest.identity.options
        asked = {"bridges": self.bridges or bridge_selection.ALL}
        return {name: asked[name] for name in self.partition.source.options}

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
        for name, asked in self.options.items():
            if (built := known.identity.options.get(name, "")) != asked:
                built, asked = map(bridge_selection.describe, (built, asked))
                raise NetstrataError(
                    f"{partition} was built with --{name} {built}, not {asked}. Pass --{name} "
                    f"{built} to add to it, or --replace with all of its inputs to start it afresh."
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
