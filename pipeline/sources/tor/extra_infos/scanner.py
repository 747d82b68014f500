"""The hot path. An instance repeats each statement about eight times; each is read only once."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from xxhash import xxh3_64_intdigest

from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.partitions.containers import Members
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.extra_infos import ids, samples
from netstrata.pipeline.sources.tor.extra_infos.dialect import Dialect
from netstrata.pipeline.sources.tor.extra_infos.frame import (
    MIDNIGHTS,
    MINUTES,
    SECONDS,
    Frame,
    Framer,
    may_hide_another,
)
from netstrata.pipeline.sources.tor.extra_infos.layout import STAND_INS, Layout, layout_of
from netstrata.pipeline.sources.tor.extra_infos.statements import (
    SET_ASIDE,
    Kind,
    Statement,
    read_line,
    usual_history,
)
from netstrata.pipeline.sources.tor.lines import Fault, Unreadable, seconds
from netstrata.pipeline.sources.tor.records import is_verbatim
from netstrata.pipeline.sources.tor.scanner import Scanner

STALE_AFTER = 7 * DAY
MEMORY_LIMIT = 180 << 20  # above it, what is held goes to disk; a month of 2022 stays below

_BYTES_PER_ENTRY = 200  # what Python needs to hold a statement or a body, beside its text
_EARLIEST, _LATEST = ids.EPOCH + STALE_AFTER + 1, ids.END_OF_TIME - 1


class _Remarks(NamedTuple):
    faults: list[Fault]
    skipped: list[str]
    unknown: list[str]


class _Body(msgspec.Struct, array_like=True, gc=False):
    """All that lies between the frame's head and tail, in some descriptors of one input.

    The first four fields are what `winners.Sighting` reads back.
    """

    statements: tuple[int, ...]  # their places in the instance's list
    input: int
    count: int = 0
    published: int = 0  # the latest
    fresh_until: int = _LATEST  # none of its statements is stale until then
    remarks: _Remarks | None = None


class _Instance:
    """What one tor process has stated. Texts are known by their 64-bit hash, not kept."""

    __slots__ = ("bodies", "hash", "is_wanted", "layout", "name", "places", "seen", "statements")

    def __init__(self, name: bytes, selection: str) -> None:
        nickname, fingerprint = name[:-41].decode(), name[-40:].decode().upper()
        self.name = ids.instance_name(nickname, fingerprint)
        self.hash = ids.instance_hash(nickname, fingerprint)
        self.is_wanted = bridges.matches(selection, fingerprint, nickname)
        self.layout: Layout | None = None
        self.statements: list[Statement] = []
        self.places: dict[int, int] = {}
        self.bodies: dict[int, _Body] = {}
        self.seen: list[_Body] = []  # those of earlier inputs too


class DescriptorScanner(Scanner):
    def __init__(self, dialect: Dialect, selection: str) -> None:
        super().__init__()
        self._dialect, self._selection = dialect, selection
        self._framer = Framer(dialect)
        self._sampler = samples.Sampler(dialect.keywords)
        self._instances: dict[bytes, _Instance] = {}
        self._remarkable: list[_Body] = []  # not yet counted
        self._held = 0

    def read(self, record: str) -> Sequence[Fault]:
        usual = self._framer.usual(record)
        faults = self._read(record, usual) if usual else None
        if faults is None:
            faults = self._read(record, self._framer.any_order(record))
        return faults or ()

    def _read(self, record: str, frame: Frame) -> Sequence[Fault] | None:
        """None where the record needs tidying first."""
        name, time, text, start = frame
        instance = self._instances.get(name.encode()) or self._new_instance(name.encode())
        if not instance.is_wanted:
            self.skipped_records["other_bridges"] += 1
            return ()
        if not _EARLIEST <= (published := seconds(time)) <= _LATEST:
            raise Unreadable("published: the time lies outside the years 2005 to 2072")
        key = xxh3_64_intdigest(text.encode("latin-1"))
        if not (body := self._body(instance, key, text, published, is_tidied=not start)):
            return None
        body.count += 1
        body.published = max(published, body.published)
        faults = body.remarks.faults if body.remarks else []
        draw = crc32(time.encode(), instance.hash)
        self._sampler.offer(draw, samples.WITHHELD if faults else record)
        return [(record.count("\n", 0, start) + line, reason) for line, reason in faults]

    def read_usual(self, members: Members) -> list[int]:
        # `read`, less every call and copy that a repeated body can do without.
        buffer, view, left = members.buffer, memoryview(members.buffer), []
        match_head, match_tail = self._framer.member_head.match, self._framer.member_tail.fullmatch
        tail_start, tail_length = self._dialect.tail_start.encode(), self._dialect.tail_length
        instances, sampler, current = self._instances, self._sampler, self.input
        for number, (start, end) in enumerate(zip(members.starts, members.ends, strict=True)):
            head = match_head(buffer, start, end)
            at = head.end() if head else end
            stop = buffer.find(tail_start, end - tail_length if at + tail_length < end else at, end)
            if not head or stop < 0 or not match_tail(buffer, stop, end):
                left.append(number)
                continue
            name, day, minute, second = head.groups()
            instance = instances.get(name) or self._new_instance(name)
            if not instance.is_wanted:
                if may_hide_another(buffer[at:stop]):
                    left.append(number)
                else:
                    self.skipped_records["other_bridges"] += 1
                continue
            published = MIDNIGHTS[day] + MINUTES[minute] + SECONDS[second]
            body = instance.bodies.get(key := xxh3_64_intdigest(view[at:stop]))
            if not (body and body.input == current and _EARLIEST <= published <= body.fresh_until):
                text, body = buffer[at:stop].decode("latin-1"), None
                if _EARLIEST <= published <= _LATEST and is_verbatim(text):
                    body = self._body(instance, key, text, published, is_tidied=False)
            if not body or (body.remarks and body.remarks.faults):
                left.append(number)
                continue
            body.count += 1
            if published > body.published:
                body.published = published
            if (draw := crc32(buffer[at - 20 : at - 1], instance.hash)) <= sampler.highest:
                sampler.offer(draw, buffer[start:end].decode("latin-1"))
        return left

    def _new_instance(self, name: bytes) -> _Instance:
        self._instances[name] = instance = _Instance(name, self._selection)
        self._held += 4 * _BYTES_PER_ENTRY
        self.is_full = self._held > MEMORY_LIMIT
        return instance

    def _body(
        self, instance: _Instance, key: int, text: str, published: int, is_tidied: bool
    ) -> _Body | None:
        """The one that a descriptor of the current input counts towards."""
        if not (body := instance.bodies.get(key)):
            if not (body := self._read_body(instance, text, is_tidied)):
                return None
            self._file(instance, key, body)
        if published > body.fresh_until:
            stated, oldest = instance.statements, published - STALE_AFTER
            fresh = tuple(place for place in body.statements if stated[place].end >= oldest)
            if (key := hash((key, fresh))) not in instance.bodies:
                faults, skipped, unknown = body.remarks or ([], [], [])
                stale = ["stale"] * (len(body.statements) - len(fresh))
                remarks = _Remarks(faults, skipped + stale, unknown)
                self._file(instance, key, _Body(fresh, self.input, remarks=remarks))
            body = instance.bodies[key]
        if body.input != self.input:
            body = _Body(body.statements, self.input, 0, 0, body.fresh_until, body.remarks)
            self._file(instance, key, body)
        return body

    def _file(self, instance: _Instance, key: int, body: _Body) -> None:
        instance.bodies[key] = body
        instance.seen.append(body)
        if body.remarks or not body.statements:
            self._remarkable.append(body)
        self._held += _BYTES_PER_ENTRY
        self.is_full = self._held > MEMORY_LIMIT

    def _read_body(self, instance: _Instance, text: str, is_tidied: bool) -> _Body | None:
        lines: list[Any] = text.split("\n")
        instance.layout = layout = layout_of(self._dialect, lines, instance.layout)
        if not (layout.is_tidy or is_tidied):
            return None
        lines += STAND_INS
        known, statements = instance.places, instance.statements
        places, skipped, first_end = [], [], _LATEST - STALE_AFTER
        faults: list[Fault] = []
        for kind, numbers, pick in layout.kinds:
            key = hash(picked := pick(lines))
            if (place := known.get(key)) is None:
                before = len(faults)
                stated = usual_history(picked) or _state(kind, numbers, lines, faults)
                if not isinstance(stated, Statement):
                    skipped += [stated] if stated else []
                    continue
                place = len(statements)
                statements.append(stated)
                self._held += _BYTES_PER_ENTRY + len(stated.values) + len(stated.breakdowns)
                if len(faults) == before:  # each body with a bad line must report it
                    known[key] = place
            places.append(place)
            if (end := statements[place].end) < first_end:
                first_end = end
        remarks = None
        if faults or skipped or layout.faults or layout.unknown:
            remarks = _Remarks(sorted({*faults, *layout.faults}), skipped, layout.unknown)
        return _Body(tuple(places), self.input, 0, 0, first_end + STALE_AFTER, remarks)

    def _count_remarks(self) -> None:
        for body in self._remarkable:
            if body.count and not body.statements:
                self.skipped_records["no_usable_statistics"] += body.count
            if body.count and body.remarks:
                self.note_unknown(body.remarks.unknown, body.count)
                for reason in body.remarks.skipped:
                    self.skipped_lines[reason] += body.count
        self._remarkable.clear()

    def finish_input(self, report: InputReport) -> None:
        self._count_remarks()
        super().finish_input(report)

    def drain(self) -> Iterator[tuple[str, bytes]]:
        self._count_remarks()
        for instance in self._instances.values():
            if seen := [body for body in instance.seen if body.count and body.statements]:
                yield instance.name, msgspec.msgpack.encode((instance.statements, seen))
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
