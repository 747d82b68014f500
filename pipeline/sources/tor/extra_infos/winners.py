"""Which of an instance's statements gives each interval, and which ones disagree with it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from netstrata.pipeline.database.merge.units import content_order
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.tor.extra_infos.statements import HISTORIES, Breakdowns, Statement

decode_breakdowns = msgspec.msgpack.Decoder(Breakdowns).decode


class Sighting(msgspec.Struct, array_like=True, gc=False):
    """Descriptors of one input that make the same statements."""

    statements: list[int]  # their places in the instance's list
    input: int
    count: int
    published: int  # the latest


# A statement's precedence, when it was last made, its place, and itself. The better sort later.
Copy = tuple[int, int, int, Statement]


class Track(NamedTuple):
    """An instance's intervals of one type and length, in order of time."""

    ends: list[int]
    published: list[int]
    values: list[Any]  # a history's as text, which SQLite converts, or else whole statements


class Contest:
    def __init__(self, statements: Sequence[Statement], sightings: Iterable[Sighting]) -> None:
        self.winning: set[int] = set()  # the places of statements that give some interval
        self.overruled: set[int] = set()  # and of those that differ from what is stored
        self.latest = {
            place: sighting.published
            for sighting in sorted(sightings, key=attrgetter("published"))
            for place in sighting.statements
        }
        copies: dict[tuple[str, int], list[Copy]] = defaultdict(list)
        for place, published in self.latest.items():
            stated = statements[place]
            copies[stated.type, stated.length].append((stated.precedence, published, place, stated))

        self.tracks: dict[tuple[str, int], Track] = {}
        self.published: set[int] = set()  # of the descriptors that some interval is taken from
        for (type_name, length), rivals in copies.items():
            rivals.sort()
            if type_name in HISTORIES:
                track = self.sliding_history(rivals, length) or self.any_history(rivals, length)
            else:
                track = self._statistics(rivals)
            self.tracks[type_name, length] = track
            self.published.update(track.published)

    def any_history(self, copies: list[Copy], step: int) -> Track:
        stated = [
            (published, place, end, value)
            for _, published, place, statement in copies
            for end, value in zip(
                range(statement.end, 0, -step), reversed(statement.values.split(",")), strict=False
            )
        ]
        best: dict[int, tuple[int, str]] = {}
        for published, _, end, value in reversed(stated):
            rival = best.setdefault(end, (published, value))
            if rival[0] == published and (int(rival[1]), rival[1]) < (int(value), value):
                best[end] = published, value
        self.winning.update(place for at, place, end, value in stated if best[end] == (at, value))
        self.overruled.update(place for _, place, end, value in stated if best[end][1] != value)
        ends = sorted(best)
        return Track(ends, [best[end][0] for end in ends], [best[end][1] for end in ends])

    def sliding_history(self, copies: list[Copy], step: int) -> Track | None:
        """`any_history`, with no step for each value, where no copy ends after a later one."""
        ends: list[int] = []
        times: list[int] = []
        values: list[str] = []
        winning, overruled = [], []
        # The stretch that the later copies cover without a gap: its first end, and its values.
        first, covered, later_end, later_time = 1 << 62, "", 1 << 62, 0
        for _, published, place, statement in reversed(copies):
            end, text = statement.end, f"{statement.values},"
            if end > later_end or published == later_time:
                return None
            later_end, later_time = end, published
            count = text.count(",")
            if end < first:
                new, covered = count, ""
            elif (end - first) % step:
                return None
            else:
                new = count - 1 - (end - first) // step
            if new > 0:
                *fresh, repeated = text.split(",", new)
                agrees = covered.startswith(repeated)
                covered = text[: len(text) - len(repeated)] + covered
                first = end - (count - 1) * step
                ends += range(first + (new - 1) * step, first - 1, -step)
                times += [published] * new
                values += reversed(fresh)
                winning.append(place)
            else:
                agrees = covered.split(",", -new)[-1].startswith(text)
            if not agrees:
                overruled.append(place)
        self.winning.update(winning)
        self.overruled.update(overruled)
        return Track(ends[::-1], times[::-1], values[::-1])

    def _statistics(self, copies: list[Copy]) -> Track:
        best: dict[int, Copy] = {}
        for copy in reversed(copies):
            rival = best.setdefault(copy[3].end, copy)
            if rival is not copy and rival[:2] == copy[:2] and _content(rival) < _content(copy):
                best[copy[3].end] = copy
        for copy in copies:
            rival = best[copy[3].end]
            if rival is not copy and _content(rival) != _content(copy):
                self.overruled.add(copy[2])
            elif rival is copy or rival[:2] == copy[:2]:
                self.winning.add(copy[2])
        ends = sorted(best)
        return Track(ends, [best[end][1] for end in ends], [best[end][3] for end in ends])


def _content(copy: Copy) -> list[Any]:
    statement = copy[3]
    parts: dict[str, Iterable[Row]] = {
        table: rows.items() for table, rows in decode_breakdowns(statement.breakdowns).items()
    }
    return content_order(
        parts | {"dir_reqs": [(int(statement.values),)] if statement.values else []}
    )
