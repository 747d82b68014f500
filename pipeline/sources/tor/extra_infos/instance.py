"""What one tor process has stated. It repeats each statement about eight times."""

from typing import Any, NamedTuple

import msgspec

from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.extra_infos import ids
from netstrata.pipeline.sources.tor.extra_infos.dialect import Dialect
from netstrata.pipeline.sources.tor.extra_infos.layout import STAND_INS, Layout, layout_of
from netstrata.pipeline.sources.tor.extra_infos.statements import (
    SET_ASIDE,
    Kind,
    Statement,
    read_line,
    usual_history,
)
from netstrata.pipeline.sources.tor.lines import Fault, Unreadable

STALE_AFTER = 7 * DAY
EARLIEST, LATEST = ids.EPOCH + STALE_AFTER + 1, ids.END_OF_TIME - 1  # for `published`

_BYTES_PER_ENTRY = 200  # what Python needs to hold a statement or a body, beside its text


class Remarks(NamedTuple):
    faults: list[Fault]
    skipped: list[str]
    unknown: list[str]


class Body(msgspec.Struct, array_like=True, gc=False):
    """All that lies between the frame's head and tail, in some descriptors of one input.

    The first four fields are what `winners.Sighting` reads back.
    """

    statements: tuple[int, ...]  # their places in the instance's list
    input: int
    count: int = 0
    published: int = 0  # the latest
    fresh_until: int = LATEST  # none of its statements is stale until then
    remarks: Remarks | None = None


class Tally:
    """What the instances of one scanner add to."""

    def __init__(self) -> None:
        self.held = 0  # bytes
        self.remarkable: list[Body] = []  # those that the input's report has still to count


class Instance:
    """Texts are known by their 64-bit hash, and are not kept."""

    def __init__(self, name: bytes, dialect: Dialect, selection: str, tally: Tally) -> None:
        nickname, fingerprint = name[:-41].decode(), name[-40:].decode().upper()
        self.name = ids.instance_name(nickname, fingerprint)
        self.hash = ids.instance_hash(nickname, fingerprint)
        self.is_wanted = bridges.matches(selection, fingerprint, nickname)
        self.statements: list[Statement] = []
        self.bodies: dict[int, Body] = {}
        self.seen: list[Body] = []  # those of earlier inputs too
        self._dialect, self._tally = dialect, tally
        self._layout: Layout | None = None
        self._places: dict[int, int] = {}  # in `statements`
        tally.held += 4 * _BYTES_PER_ENTRY

    def body(self, key: int, text: str, published: int, input: int, is_tidied: bool) -> Body | None:
        """The one that a descriptor counts towards. None where its text needs tidying first."""
        if not (body := self.bodies.get(key)):
            if not (body := self._read(text, input, is_tidied)):
                return None
            self._file(key, body)
        if published > body.fresh_until:
            oldest = published - STALE_AFTER
            fresh = tuple(n for n in body.statements if self.statements[n].end >= oldest)
            if (key := hash((key, fresh))) not in self.bodies:
                faults, skipped, unknown = body.remarks or ([], [], [])
                stale = ["stale"] * (len(body.statements) - len(fresh))
                remarks = Remarks(faults, skipped + stale, unknown)
                self._file(key, Body(fresh, input, remarks=remarks))
            body = self.bodies[key]
        if body.input != input:
            body = Body(body.statements, input, 0, 0, body.fresh_until, body.remarks)
            self._file(key, body)
        return body

    def _file(self, key: int, body: Body) -> None:
        self.bodies[key] = body
        self.seen.append(body)
        if body.remarks or not body.statements:
            self._tally.remarkable.append(body)
        self._tally.held += _BYTES_PER_ENTRY

    def _read(self, text: str, input: int, is_tidied: bool) -> Body | None:
        lines: list[Any] = text.split("\n")
        self._layout = layout = layout_of(self._dialect, lines, self._layout)
        if not (layout.is_tidy or is_tidied):
            return None
        lines += STAND_INS
        known, statements = self._places, self.statements
        places, skipped, first_end = [], [], LATEST - STALE_AFTER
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
                self._tally.held += _BYTES_PER_ENTRY + len(stated.values) + len(stated.breakdowns)
                if len(faults) == before:  # each body with a bad line must report it
                    known[key] = place
            places.append(place)
            if (end := statements[place].end) < first_end:
                first_end = end
        remarks = None
        if faults or skipped or layout.faults or layout.unknown:
            remarks = Remarks(sorted({*faults, *layout.faults}), skipped, layout.unknown)
        return Body(tuple(places), input, 0, 0, first_end + STALE_AFTER, remarks)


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
