"""The hot path. Most descriptors repeat an earlier one's body, and are only counted."""

from collections.abc import Iterator, Sequence
from zlib import crc32

import msgspec
from xxhash import xxh3_64_intdigest

from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.partitions.containers import Members
from netstrata.pipeline.sources.tor.extra_infos import samples
from netstrata.pipeline.sources.tor.extra_infos.dialect import Dialect
from netstrata.pipeline.sources.tor.extra_infos.frame import (
    MIDNIGHTS,
    MINUTES,
    SECONDS,
    Frame,
    Framer,
    may_hide_another,
)
from netstrata.pipeline.sources.tor.extra_infos.instance import EARLIEST, LATEST, Instance, Tally
from netstrata.pipeline.sources.tor.lines import Fault, Unreadable, seconds
from netstrata.pipeline.sources.tor.records import is_verbatim
from netstrata.pipeline.sources.tor.scanner import Scanner

MEMORY_LIMIT = 180 << 20  # above it, what is held goes to disk; a month of 2022 stays below


class DescriptorScanner(Scanner):
    def __init__(self, dialect: Dialect, selection: str) -> None:
        super().__init__()
        self._dialect, self._selection = dialect, selection
        self._framer = Framer(dialect)
        self._sampler = samples.Sampler(dialect.keywords)
        self._instances: dict[bytes, Instance] = {}
        self._tally = Tally()

    def read(self, record: str) -> Sequence[Fault]:
        usual = self._framer.usual(record)
        faults = self._read(record, usual) if usual else None
        if faults is None:
            faults = self._read(record, self._framer.any_order(record))
        self.is_full = self._tally.held > MEMORY_LIMIT
        return faults or ()

    def _read(self, record: str, frame: Frame) -> Sequence[Fault] | None:
        """None where the record needs tidying first."""
        name, time, text, start = frame
        instance = self._instances.get(name.encode()) or self._new_instance(name.encode())
        if not instance.is_wanted:
            self.skipped_records["other_bridges"] += 1
            return ()
        if not EARLIEST <= (published := seconds(time)) <= LATEST:
            raise Unreadable("published: the time lies outside the years 2005 to 2072")
        key = xxh3_64_intdigest(text.encode("latin-1"))
        if not (body := instance.body(key, text, published, self.input, is_tidied=not start)):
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
            if not (body and body.input == current and EARLIEST <= published <= body.fresh_until):
                text, body = buffer[at:stop].decode("latin-1"), None
                if EARLIEST <= published <= LATEST and is_verbatim(text):
                    body = instance.body(key, text, published, current, is_tidied=False)
            if not body or (body.remarks and body.remarks.faults):
                left.append(number)
                continue
            body.count += 1
            if published > body.published:
                body.published = published
            if (draw := crc32(buffer[at - 20 : at - 1], instance.hash)) <= sampler.highest:
                sampler.offer(draw, buffer[start:end].decode("latin-1"))
        self.is_full = self._tally.held > MEMORY_LIMIT
        return left

    def _new_instance(self, name: bytes) -> Instance:
        self._instances[name] = instance = Instance(
            name, self._dialect, self._selection, self._tally
        )
        return instance

    def _count_remarks(self) -> None:
        for body in self._tally.remarkable:
            if body.count and not body.statements:
                self.skipped_records["no_usable_statistics"] += body.count
            if body.count and body.remarks:
                self.note_unknown(body.remarks.unknown, body.count)
                for reason in body.remarks.skipped:
                    self.skipped_lines[reason] += body.count
        self._tally.remarkable.clear()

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
        self._tally.held, self.is_full = 0, False
