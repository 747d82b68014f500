"""The hot path. A bridge repeats each statement about eight times; each is read only once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos import frame, ids, samples
from netstrata.pipeline.sources.tor.bridge_extra_infos.layout import STAND_INS, Layout, layout_of
from netstrata.pipeline.sources.tor.bridge_extra_infos.statements import (
    SET_ASIDE,
    Kind,
    Statement,
    read_line,
)
from netstrata.pipeline.sources.tor.lines import Fault, Unreadable, seconds
from netstrata.pipeline.sources.tor.source import Scanner

STALE_AFTER = 7 * DAY
MEMORY_LIMIT = 180 << 20  # above it, what is held goes to disk; a month of 2022 stays below

_BYTES_PER_ENTRY = 200  # what Python needs to hold a statement or a body, beside its text


class _Remarks(NamedTuple):
    faults: list[Fault]
    skipped: list[str]
    unknown: list[str]


class _Body(msgspec.Struct, gc=False):
    """All that lies between a descriptor's time of publication and its digest."""

    statements: tuple[Statement, ...]
    remarks: _Remarks | None
    fresh_until: int  # none of its statements is stale until then
    published: int = 0


class _Instance:
    """What one tor process has stated. Texts are known by their 64-bit keyed hash, not kept."""

    __slots__ = ("bodies", "hash", "is_wanted", "layout", "name", "statements")

    def __init__(self, name: str, wanted: set[str] | None) -> None:
        nickname, fingerprint = name[:-41], name[-40:].upper()
        self.name = f"{nickname} {fingerprint}"
        self.hash = ids.instance_hash(nickname, fingerprint)
        self.is_wanted = wanted is None or fingerprint in wanted
        self.layout: Layout | None = None
        self.bodies: dict[int, _Body] = {}
        self.statements: dict[int, Statement] = {}


class BridgeScanner(Scanner):
    def __init__(self, selection: str) -> None:
        super().__init__()
        self._wanted = None if selection == bridges.ALL else set(selection.split(","))
        self._instances: dict[str, _Instance] = {}
        self._sampler = samples.Sampler()
        self._held = 0

    def read(self, record: str) -> Sequence[Fault]:
        faults = self._read(record, usual) if (usual := frame.usual(record)) else None
        if faults is None:
            faults = self._read(record, frame.any_order(record))
        return faults or ()

    def _read(self, record: str, framed: frame.Frame) -> Sequence[Fault] | None:
        """None where the record needs tidying first."""
        name, time, text, start = framed
        instance = self._instances.get(name) or self._new_instance(name)
        if not instance.is_wanted:
            self.skipped["other_bridges"] += 1
            return ()
        published = seconds(time)
        if not ids.EPOCH + STALE_AFTER < published < ids.END_OF_TIME:
            raise Unreadable("published: the time lies outside the years 2005 to 2072")

        key = hash(text)
        if not (body := instance.bodies.get(key)):
            if not (body := self._read_body(instance, text, is_tidied=not start)):
                return None
            instance.bodies[key] = body
        if not published <= body.published <= body.fresh_until:
            body.published = max(published, body.published)
            oldest = published - STALE_AFTER
            for statement in body.statements:
                if statement.end < oldest:
                    self.skipped["stale"] += 1
                elif statement.published < published:
                    statement.published = published

        faults: Sequence[Fault] = ()
        if remarks := body.remarks:
            self.skipped.update(remarks.skipped)
            self.note_unknown(remarks.unknown)
            first = record.count("\n", 0, start)
            faults = [(first + line, reason) for line, reason in remarks.faults]
        self._sampler.offer(instance.hash, time, record, bool(faults))
        return faults

    def _new_instance(self, name: str) -> _Instance:
        self._instances[name] = instance = _Instance(name, self._wanted)
        self._hold(4 * _BYTES_PER_ENTRY)
        return instance

    def _read_body(self, instance: _Instance, text: str, is_tidied: bool) -> _Body | None:
        lines: list[Any] = text.split("\n")
        instance.layout = layout = layout_of(lines, instance.layout)
        if not (layout.is_tidy or is_tidied):
            return None
        lines += STAND_INS
        statements, known = [], instance.statements
        faults: list[Fault] = []
        skipped = []
        held, first_end = _BYTES_PER_ENTRY, ids.END_OF_TIME
        for kind, numbers, pick in layout.kinds:
            key = hash(pick(lines))
            if (statement := known.get(key)) is None:
                before = len(faults)
                stated = _state(kind, numbers, lines, faults)
                if not isinstance(stated, Statement):
                    skipped += [stated] if stated else []
                    continue
                # One with a bad line is filed where no other body finds it: each must report.
                known[key if len(faults) == before else hash((key, text))] = statement = stated
                held += _BYTES_PER_ENTRY + len(stated.values) + len(stated.breakdowns)
            statements.append(statement)
            if statement.end < first_end:
                first_end = statement.end
        self._hold(held)
        remarks = None
        if faults or skipped or layout.faults or layout.unknown:
            remarks = _Remarks(sorted({*faults, *layout.faults}), skipped, layout.unknown)
        return _Body(tuple(statements), remarks, first_end + STALE_AFTER)

    def _hold(self, size: int) -> None:
        self._held += size
        self.is_full = self._held > MEMORY_LIMIT

    def drain(self) -> Iterator[tuple[str, bytes]]:
        for instance in self._instances.values():
            if made := [each for each in instance.statements.values() if each.published]:
                yield f"{instance.hash:08x} {instance.name}", msgspec.msgpack.encode(made)
        yield samples.GROUP, self._sampler.drain()
        self._instances.clear()
        self._held, self.is_full = 0, False


def _state(
    kind: Kind, numbers: list[int], lines: list[Any], faults: list[Fault]
) -> Statement | str | None:
    values = []
    for number in numbers:
        try:
            values.append(read_line(lines[number]) if number >= 0 else lines[number])
        except Unreadable as error:
            faults.append((number, str(error)))
            values.append(SET_ASIDE)
    return kind.state(*values)
