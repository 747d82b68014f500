"""From all that an instance stated to one row for each of its intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database.merge.units import content_order
from netstrata.pipeline.database.sqlite import Row, Rows
from netstrata.pipeline.sources.tor.bridge_extra_infos import ids
from netstrata.pipeline.sources.tor.bridge_extra_infos.statements import (
    HISTORIES,
    Breakdowns,
    Statement,
)

_decode_statements = msgspec.msgpack.Decoder(list[Statement]).decode
_decode_breakdowns = msgspec.msgpack.Decoder(Breakdowns).decode

# Winning statements, by the end of the interval.
_Winners = dict[int, Statement]


def instance_rows(group: str, contents: Iterable[bytes]) -> Iterator[Rows]:
    _, nickname, fingerprint = group.split()
    instance = ids.instance_hash(nickname, fingerprint)

    # Statements compete within a track, where the better ones come later.
    tracks: dict[tuple[str, int], list[Statement]] = defaultdict(list)
    statements = chain.from_iterable(map(_decode_statements, contents))
    for statement in sorted(statements, key=attrgetter("precedence", "published")):
        tracks[statement.type, statement.length].append(statement)

    text, descriptor_base = LookupTable(to_text), ids.descriptor_base(instance)
    used: set[int] = set()
    for base, (type_name, length) in sorted((ids.interval_base(instance, *t), t) for t in tracks):
        track = tracks[type_name, length]
        if type_name in HISTORIES:
            winners, values = _history_winners(track, length)
            direction = type_name.removesuffix("-history")
            yield "bw_history", [(direction, values[end], base + end) for end in sorted(values)]
        else:
            winners = _statistics_winners(track)
            yield from _statistics_rows(winners, base)
        yield (
            "intervals",
            [
                (
                    base + end,
                    type_name,
                    text[end - length],
                    text[end],
                    descriptor_base + winner.published,
                    winner.precedence,
                )
                for end, winner in sorted(winners.items())
            ],
        )
        used.update(map(attrgetter("published"), winners.values()))
    blob = bytearray.fromhex(fingerprint)  # sqlite3 binds it without looking for an adapter
    yield (
        "descriptors",
        [(descriptor_base + at, to_text(at), blob, nickname) for at in sorted(used)],
    )


def _history_winners(track: list[Statement], step: int) -> tuple[_Winners, dict[int, str]]:
    """The values stay text, which SQLite converts on its own thread."""
    winners: _Winners = {}
    values: dict[int, str] = {}
    for statement in reversed(track):
        end = statement.end
        for value in reversed(statement.values.split(",")):
            if end not in winners or (
                winners[end].published == statement.published and int(values[end]) < int(value)
            ):
                winners[end], values[end] = statement, value
            end -= step
    return winners, values


def _statistics_winners(track: list[Statement]) -> _Winners:
    winners: _Winners = {}
    for statement in track:
        rival = winners.get(statement.end)
        if (
            rival is None
            or (rival.precedence, rival.published) != (statement.precedence, statement.published)
            or _content(rival) < _content(statement)
        ):
            winners[statement.end] = statement
    return winners


def _content(statement: Statement) -> list[Any]:
    parts: dict[str, Iterable[Row]] = {
        table: rows.items() for table, rows in _decode_breakdowns(statement.breakdowns).items()
    }
    return content_order(
        parts | {"dir_reqs": [(int(statement.values),)] if statement.values else []}
    )


def _statistics_rows(winners: _Winners, base: int) -> Iterator[Rows]:
    tables: dict[str, list[Iterable[Row]]] = defaultdict(list)
    for end, winner in sorted(winners.items()):
        interval = base + end
        for table, rows in _decode_breakdowns(winner.breakdowns).items():
            tables[table].append(zip(rows, rows.values(), repeat(interval)))
        if winner.values:
            tables["dir_reqs"].append([(winner.values, interval)])
    return ((table, chain.from_iterable(rows)) for table, rows in tables.items())
