"""From all that an instance stated to one row for each of its intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, repeat
from operator import attrgetter

import msgspec

from pipeline.artifacts.merge import content_order
from pipeline.sources.bridge_extra_infos import ids
from pipeline.sources.bridge_extra_infos.statements import Parts, Statement
from pipeline.sqlite import Row, Rows
from pipeline.times import to_text

_decode_statements = msgspec.msgpack.Decoder(list[Statement]).decode
_decode_parts = msgspec.msgpack.Decoder(Parts).decode
_text = lru_cache(maxsize=1 << 14)(to_text)


def instance_rows(group: str, contents: Iterable[bytes]) -> Iterator[Rows]:
    _, nickname, fingerprint = group.split()
    instance = ids.instance_hash(nickname, fingerprint)
    descriptor_base = ids.descriptor_base(instance)

    tracks: dict[tuple[int, int], list[Statement]] = defaultdict(list)
    statements = chain.from_iterable(map(_decode_statements, contents))
    for statement in sorted(statements, key=attrgetter("precedence", "published")):
        tracks[statement.length, ids.TYPES.index(statement.type)].append(statement)

    used: set[int] = set()
    for (length, number), track in sorted(tracks.items()):  # which is the order of their ids
        type_name = ids.TYPES[number]
        base = ids.interval_base(instance, type_name, length)
        if type_name.endswith("-history"):
            winners, values = _history_winners(track, length)
            ends = sorted(winners)
            direction = repeat(type_name.removesuffix("-history"))
            yield (
                "bw_history",
                zip(direction, map(values.get, ends), map(base.__add__, ends), strict=False),
            )
        else:
            winners = _statistics_winners(track)
            ends = sorted(winners)
            yield from _parts(winners, ends, base)
        used.update(winner.published for winner in winners.values())
        yield (
            "intervals",
            [
                (
                    base + end,
                    type_name,
                    _text(end - length),
                    _text(end),
                    descriptor_base + (winner := winners[end]).published,
                    winner.precedence,
                )
                for end in ends
            ],
        )
    blob = bytes.fromhex(fingerprint)
    yield (
        "descriptors",
        [(descriptor_base + at, to_text(at), blob, nickname) for at in sorted(used)],
    )


def _history_winners(
    track: list[Statement], step: int
) -> tuple[dict[int, Statement], dict[int, str]]:
    """By end. The values stay text, which SQLite converts on its own thread."""
    winners: dict[int, Statement] = {}
    values: dict[int, str] = {}
    previous = 0
    for statement in track:
        stated = statement.values.split(",")
        ends = range(statement.end - step * (len(stated) - 1), statement.end + 1, step)
        if statement.published == previous:
            stated = [
                max(value, values[end], key=int)
                if end in winners and winners[end].published == previous
                else value
                for end, value in zip(ends, stated, strict=True)
            ]
        previous = statement.published
        winners.update(zip(ends, repeat(statement)))
        values.update(zip(ends, stated))  # noqa: B905
    return winners, values


def _statistics_winners(track: list[Statement]) -> dict[int, Statement]:
    winners: dict[int, Statement] = {}
    for statement in track:
        rival = winners.get(statement.end)
        if (
            not rival
            or (rival.precedence, rival.published) != (statement.precedence, statement.published)
            or content_order(_decode_parts(rival.parts))
            < content_order(_decode_parts(statement.parts))
        ):
            winners[statement.end] = statement
    return winners


def _parts(winners: dict[int, Statement], ends: list[int], base: int) -> Iterable[Rows]:
    tables: dict[str, list[Row]] = defaultdict(list)
    for end in ends:
        interval = (base + end,)
        for table, rows in _decode_parts(winners[end].parts).items():
            tables[table] += [row + interval for row in rows]
    return tables.items()
