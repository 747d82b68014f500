"""From all that each instance stated to one row for each of its intervals, and to the books."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database.sqlite import Row, Rows
from netstrata.pipeline.sources.tor.extra_infos import ids, samples
from netstrata.pipeline.sources.tor.extra_infos.statements import HISTORIES, Statement
from netstrata.pipeline.sources.tor.extra_infos.winners import Contest, Sighting, decode_breakdowns
from netstrata.pipeline.sources.tor.scanner import books_of

_decode = msgspec.msgpack.Decoder(tuple[list[Statement], list[Sighting]]).decode


def rows(
    groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
) -> Iterator[Rows]:
    for report in reports:
        books_of(report).rows = 0
    descriptor_ids, interval_ids = ids.Ids(), ids.Ids()
    for name, contents in groups:
        if name == samples.GROUP:
            yield from samples.rows(contents)
        else:
            contest = _settle(*_joined(contents), reports)
            yield from _instance_rows(name, contest, descriptor_ids, interval_ids)


def _joined(contents: Iterable[bytes]) -> tuple[list[Statement], list[Sighting]]:
    """There are several where the scanner ran out of room."""
    (statements, sightings), *others = map(_decode, contents)
    for more, seen in others:
        for sighting in seen:
            sighting.statements = [place + len(statements) for place in sighting.statements]
        statements += more
        sightings += seen
    return statements, sightings


def _settle(
    statements: list[Statement], sightings: list[Sighting], reports: Sequence[InputReport]
) -> Contest:
    """The contest of all inputs. Each input's books come from a contest of its own."""
    contest = Contest(statements, sightings)
    by_input: dict[int, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        by_input[sighting.input].append(sighting)
    for number, seen in by_input.items():
        books = books_of(reports[number])
        if len(seen) == 1:  # as in most hourly and loose files: it has no rival
            stored = 1
            intervals = sum(statements[n].values.count(",") + 1 for n in seen[0].statements)
        else:
            own = contest if len(by_input) == 1 else Contest(statements, seen)
            stored = len(own.published)
            intervals = sum(len(track.ends) for track in own.tracks.values())
            _count_conflicts(own, seen, reports[number])
        books.stored += stored
        books.repeats += sum(sighting.count for sighting in seen) - stored
        books.rows = (books.rows or 0) + intervals
    return contest


def _count_conflicts(contest: Contest, sightings: list[Sighting], report: InputReport) -> None:
    if not (overruled := contest.overruled):
        return
    differing = [each for each in sightings if not overruled.isdisjoint(each.statements)]
    lines = sum(each.count * len(overruled.intersection(each.statements)) for each in differing)
    report.skipped["restated_differently"] = report.skipped.get("restated_differently", 0) + lines
    # A descriptor that gives some other interval is stored, and so is no repeat.
    stored = {
        each.published
        for each in differing
        for place in each.statements
        if place in contest.winning and contest.latest[place] == each.published
    }
    books_of(report).conflicts += sum(each.count for each in differing) - len(stored)


def _instance_rows(
    name: str, contest: Contest, descriptor_ids: ids.Ids, interval_ids: ids.Ids
) -> Iterator[Rows]:
    _, fingerprint, nickname = name.split(" ")
    instance, times = ids.instance_hash(nickname, fingerprint), sorted(contest.published)
    given = descriptor_ids.give(name, ids.descriptor_base(instance), times)
    blob = bytearray.fromhex(fingerprint)  # sqlite3 binds it without looking for an adapter
    who = map(repeat, [blob, nickname] if nickname else [blob])
    yield "descriptors", zip(given, map(to_text, times), *who, strict=False)

    descriptor, text = dict(zip(times, given, strict=True)), LookupTable(to_text)
    for base, kind in sorted((ids.interval_base(instance, *kind), kind) for kind in contest.tracks):
        (type_name, length), (ends, published, values) = kind, contest.tracks[kind]
        given = interval_ids.give(name, base, ends)
        precedences: Iterable[int] = repeat(0)
        if type_name in HISTORIES:
            yield "bw_history", zip(repeat(type_name.removesuffix("-history")), values, given)
        else:
            precedences = [statement.precedence for statement in values]
            yield from _statistics_rows(values, given)
        yield (
            "intervals",
            zip(
                given,
                repeat(type_name),
                [text[end - length] for end in ends],
                map(text.__getitem__, ends),
                map(descriptor.__getitem__, published),
                precedences,
            ),
        )


def _statistics_rows(statements: list[Statement], intervals: list[int]) -> Iterator[Rows]:
    tables: dict[str, list[Iterable[Row]]] = defaultdict(list)
    for statement, interval in zip(statements, intervals, strict=True):
        for table, shares in decode_breakdowns(statement.breakdowns).items():
            tables[table].append(zip(shares, shares.values(), repeat(interval)))
        if statement.values:
            tables["dir_reqs"].append([(statement.values, interval)])
    return ((table, chain.from_iterable(some)) for table, some in tables.items())
