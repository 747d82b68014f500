"""For a day of OONI's YAML reports: writing its two streams, and uploading each to its store."""

from pathlib import Path

import msgspec

from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.digests import Digest
from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.partitions.job import Job
from netstrata.pipeline.partitions.partition import file_cache
from netstrata.pipeline.sources import ooni
from netstrata.pipeline.sources.ooni.archive import PUBLIC, STREAM_FORMAT, Day, Receipt
from netstrata.pipeline.stores import Store, open_store
from netstrata.pipeline.stores.private import open_private


class _Contents(msgspec.Struct):
    """What a store says of a stream. It is written after the stream."""

    format: int
    stream: Digest
    reports: list[str]
    licence: str


def day_of(job: Job) -> Day:
    return Day(job.partition.data, job.partition.period)


def has_streams(job: Job) -> bool:
    return isinstance(job.partition.source, ooni.Ooni) and ooni.has_reports(day_of(job), job.local)


def _receipt(job: Job) -> Receipt | None:
    return ooni.current_receipt(day_of(job), job.local, job.asked or {})


def are_written(job: Job) -> bool:
    day, receipt, cache = day_of(job), _receipt(job), file_cache(job.partition.data)
    return bool(
        receipt
        and day.secrets.exists()
        and cache.holds(day.raw, receipt.raw)
        and cache.holds(day.public, receipt.public)
    )


def write(job: Job, progress: Progress) -> None:
    from netstrata.pipeline.sources.ooni import streams

    listed = (job.asked or {}).get("bridge-db")
    given = [each for each in job.local if each.is_private]
    cache = file_cache(job.partition.data)
    streams.write(day_of(job), given, Path(listed) if listed else None, cache, progress)


class StreamUpload:
    def __init__(self, side: str, public_url: str, private_url: str = "") -> None:
        self._side, self._public_url, self._private_url = side, public_url, private_url

    def store(self, job: Job) -> Store:
        if not (url := self._public_url if self._side == PUBLIC else self._private_url):
            raise UsageError("Name a store to upload to.")
        return open_store(url)

    def key(self, job: Job, folder: str = "streams") -> str:
        return f"{self._side}/{folder}/{job.partition.period}.json"

    def is_done(self, job: Job) -> bool:
        store, key, contents = self.store(job), self.key(job), self._contents(job)
        stored = contents and store.read(self.key(job, "manifests"), manifest.SIZE_LIMIT)
        return bool(
            contents
            and stored
            and stored.content == _encoded(contents)
            and store.sizes(key).get(key) == contents.stream.size
        )

    def upload(self, job: Job, progress: Progress) -> None:
        if not (contents := self._contents(job)):
            raise NetstrataError(f"The reports of {job.partition} changed meanwhile. Run again.")
        if self._side == PUBLIC:
            store, path = self.store(job), day_of(job).public
            store.check_usable(job.partition.data)
            job.partition.source.search_for_leaks(job.partition)
        else:
            store = open_private(str(self._private_url), self._public_url, job.partition.data)
            path = day_of(job).raw
        old = store.read(key := self.key(job, "manifests"), manifest.SIZE_LIMIT)
        if old and not job.replace:
            _refuse_loss(old.content, contents, store.place(key))
        store.upload(path, self.key(job), progress)
        store.write(key, _encoded(contents), replaces=old)

    def _contents(self, job: Job) -> _Contents | None:
        if not (receipt := _receipt(job)):
            return None
        stream = receipt.public if self._side == PUBLIC else receipt.raw
        return _Contents(STREAM_FORMAT, stream, sorted(receipt.reports), str(ooni.Ooni.licence))


def _encoded(contents: _Contents) -> bytes:
    return msgspec.json.format(msgspec.json.encode(contents)) + b"\n"


def _refuse_loss(content: bytes, new: _Contents, place: str) -> None:
    try:
        old = msgspec.json.decode(content, type=_Contents)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise NetstrataError(f"{place} cannot be read ({error}). Pass --replace.") from error
    manifest.refuse_newer(place, old.format, STREAM_FORMAT)
    if lacking := set(old.reports) - set(new.reports):
        raise NetstrataError(
            f"{place} lists reports that the archive here lacks, such as {min(lacking)}, so "
            "uploading would lose them. Take them in, or pass --replace."
        )
