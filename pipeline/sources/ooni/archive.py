"""The private archive of YAML reports, and the files that a day of it gives."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files
from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import Digest, chunks, digest, stamp
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.times import is_day

RAW, PUBLIC = "reports-raw", "reports-sanitised"
STREAM_FORMAT = 1
REPORT_LIMIT = 16 << 30  # unpacked


class Receipt(msgspec.Struct):
    """What a day's streams were made from. It outlasts them, so that `clean` causes no rebuild."""

    format: int
    reports: dict[str, str]  # each one's stamp
    taken: list[str]  # the SHA-256 of each input that went into the archive
    bridge_db: str | None
    bridge_db_digest: Digest | None
    raw: Digest
    public: Digest


@dataclass(frozen=True)
class Day:
    data: Path
    day: str

    @property
    def folder(self) -> Path:
        return self.data / RAW / "yaml" / self.day

    @property
    def raw(self) -> Path:
        return self._file(RAW, "streams")

    @property
    def public(self) -> Path:
        return self._file(PUBLIC, "streams")

    @property
    def secrets(self) -> Path:
        return self._file(RAW, "secrets")

    @property
    def receipt(self) -> Path:
        return self._file(RAW, "receipts")

    def _file(self, side: str, kind: str) -> Path:
        return self.data / side / kind / f"{self.day}.json"

    def reports(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*.yaml"))

    def stamps(self) -> dict[str, str]:
        return {path.name: stamp(path) for path in self.reports()}

    def last_receipt(self) -> Receipt | None:
        try:
            return msgspec.json.decode(self.receipt.read_bytes(), type=Receipt)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def current_receipt(self, given: Iterable[Digest], bridge_db: Digest | None) -> Receipt | None:
        """With no list of bridges named, the one that the day has will do."""
        last = self.last_receipt()
        is_current = (
            last
            and last.format == STREAM_FORMAT
            and {each.sha256 for each in given} <= set(last.taken)
            and bridge_db in (None, last.bridge_db_digest)
            and last.reports == self.stamps()
        )
        return last if is_current else None


def days(data: Path) -> list[Day]:
    found = (Day(data, path.name) for path in sorted((data / RAW / "yaml").glob("*")))
    return [day for day in found if is_day(day.day) and any(day.folder.glob("[!.]*.yaml"))]


def make_private(data: Path) -> None:
    data.mkdir(parents=True, exist_ok=True)
    (data / RAW).mkdir(mode=0o700, exist_ok=True)


def copy(source: Path, draft: Path) -> None:
    """Unpacked, and read back to be sure of it."""
    sha256 = hashlib.sha256()
    files.require_space(draft.parent, source.stat().st_size)
    with draft.open("wb") as file:
        for block in decompressed(chunks(source)):
            sha256.update(block)
            file.write(block)
            if file.tell() > REPORT_LIMIT:
                raise DamagedError(f"it unpacks to over {REPORT_LIMIT >> 30} GiB")
    if digest(draft).sha256 != sha256.hexdigest():
        raise NetstrataError(
            f"{draft.parent} did not keep a true copy of {source}. Check the disk."
        )


def file_away(data: Path, draft: Path, name: str) -> tuple[Path, bool]:
    """Give a copied report its place. Returns that, and whether the archive gained anything.

    A collector appends to a report, so a copy that another begins with is an earlier state of it.
    Any other report of the same name gets a number.
    """
    first = data / RAW / "yaml" / f"{name}.yaml"
    with files.locked(data / RAW, first.parent.name):
        first.parent.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            place = first.with_suffix(f".{number}.yaml") if number > 1 else first
            if not place.exists():
                break
            ours, theirs = draft.stat().st_size, place.stat().st_size
            if digest(draft, min(ours, theirs)) == digest(place, min(ours, theirs)):
                if ours <= theirs:
                    return place, False
                break
        files.move(draft, place)
    return place, True
