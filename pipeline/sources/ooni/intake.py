"""Bringing reports from an inbox into the private archive."""

import time
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, damaged_input, explained
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.partitions.containers import start_of
from netstrata.pipeline.sources.ooni import archive, is_yaml_report
from netstrata.pipeline.sources.ooni.inboxes import Arrival, Inbox, State
from netstrata.pipeline.sources.ooni.reports import canonical_name


class Taken(msgspec.Struct):
    source: str
    state: str  # added, already there, passed over or failed
    report: str | None = None
    is_deleted: bool = False
    may_grow: bool = False  # so --move left it for the next intake
    problem: str | None = None


@dataclass(frozen=True)
class Moving:
    """When a report is finished, so that it may be deleted from the inbox."""

    quiet_minutes: int | None = None  # none: an hour where open files cannot be seen, else no time

    def allows(self, state: State, copied: int) -> bool:
        usual = 60 if state.is_open is None else 0
        minutes = usual if self.quiet_minutes is None else self.quiet_minutes
        is_quiet = not minutes or time.time() - state.changed >= 60 * minutes
        return state.size == copied and not state.is_open and is_quiet


def take_all(
    inbox: Inbox, arrivals: list[Arrival], data: Path, move: Moving | None, progress: Progress
) -> list[Taken]:
    archive.make_private(data)
    folder, results = data / archive.RAW, []
    with files.locked(folder, "intake"):
        files.remove_drafts(folder, "intake")
        for arrival in arrivals:
            try:
                with explained(arrival.key), damaged_input(arrival.key):
                    results.append(_take(inbox, arrival, data, move))
            except NetstrataError as error:
                results.append(Taken(arrival.key, "failed", problem=str(error)))
            progress(len(results) / len(arrivals))
    return results


def _take(inbox: Inbox, arrival: Arrival, data: Path, move: Moving | None) -> Taken:
    name, scratch = PurePosixPath(arrival.key).name, data / archive.RAW / "intake"
    with files.drafting(scratch, True) as fetched, files.drafting(scratch, True) as draft:
        files.require_space(data, 2 * arrival.size)
        path = inbox.local(arrival, fetched)
        size = path.stat().st_size
        start, is_archive = start_of(path)
        if is_archive or not is_yaml_report(start):
            if ".yaml" in name.lower():
                raise DamagedError("it is no OONI report in UTF-8" if size else "it is empty")
            return Taken(arrival.key, "passed over")
        archive.copy(path, draft)
        place, is_new = archive.file_away(data, draft, canonical_name(draft, name))
        taken = Taken(arrival.key, "added" if is_new else "already there", str(place))
        if not move or path.resolve() == place.resolve():
            return taken
        files.sync(place)
        taken.may_grow = not move.allows(inbox.state(arrival.key), size)
        if not taken.may_grow:
            inbox.delete(arrival.key)
            taken.is_deleted = True
            if not place.exists():  # the inbox was the archive itself, under another name
                files.move(draft, place)
                taken.is_deleted = False
        return taken
