"""One day's dump: selected, dumped, verified, and uploaded where a store is given."""

import sqlite3
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from netstrata.pipeline.carving.carving import Carving
from netstrata.pipeline.carving.outline import Outline
from netstrata.pipeline.carving.selection import Census, copy_day
from netstrata.pipeline.core import commit, files, manifest
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, explained
from netstrata.pipeline.core.manifest import History, Identity, Manifest, Span
from netstrata.pipeline.core.progress import Progress, silent, within
from netstrata.pipeline.core.provenance import metered, tools
from netstrata.pipeline.database import dump, sqlite
from netstrata.pipeline.database.references import count_dangling
from netstrata.pipeline.database.verify import verify
from netstrata.pipeline.stores import open_store, publish

FORMAT = 1

_SCRATCH_COPIES = 3  # the day's database, its restored copy, and slack for the rows that it links


@dataclass(frozen=True)
class Day:
    carving: Carving
    day: date

    @property
    def dump(self) -> Path:
        return self.carving.out / f"{self.day:%Y-%m}" / f"{self.day}{dump.SUFFIX}"

    @property
    def manifest(self) -> Path:
        return self.dump.with_name(f"{self.day}{manifest.SUFFIX}")

    def read_manifest(self) -> Manifest | None:
        if not self.manifest.exists():
            return None
        return manifest.decode(self.manifest.read_bytes(), self.manifest)

    def is_carved(self) -> bool:
        """A dump without a manifest is another tool's, and finished too."""
        if not self.dump.exists() or commit.is_unsettled(self.manifest):
            return False
        known = self.read_manifest()
        if self.carving.replace:
            return bool(
                known
                and known.history.origin == self.carving.index.stem
                and known.identity.options == self._options()
            )
        if known and known.identity.options != self._options():
            raise NetstrataError(
                f"{self.dump} was carved with other options ({known.identity.options}). Choose "
                "another --out, or carve it anew with --replace."
            )
        if known and known.identity.dump and known.identity.dump.size != self.dump.stat().st_size:
            raise NetstrataError(
                f"{self.dump} is not the size in its manifest. Carve it anew with --replace."
            )
        return True

    def is_empty(self) -> bool:
        census = self.carving.census()
        return bool(census and census.rows.get(str(self.day)) == 0)

    def is_done(self) -> bool:
        if not self.is_carved():
            return self.is_empty()
        known = self.read_manifest()
        return not self.carving.store or bool(
            known and publish.is_published(open_store(self.carving.store), known.identity)
        )

    def run(self, progress: Progress = silent) -> None:
        carving = self.carving
        with explained(self.dump), files.locked(carving.out, str(self.day)):
            files.remove_drafts(self.dump.parent, str(self.day))
            commit.settle(self.dump, self.manifest, lambda new: new.identity.dump_digest)
            if not self.is_carved():
                carving.origin.refuse_unfinished(self.day)
                census = carving.scan([self.day])
                if not census.rows[str(self.day)]:
                    return
                self._carve(census, progress)
            if carving.store and not self.is_done():
                self._upload()

    def _options(self) -> dict[str, str]:
        links = sorted("".join(link.lower().split()) for link in self.carving.links)
        named = {"table": self.carving.table.lower(), "column": self.carving.column.lower()}
        return named | ({"links": " ".join(links)} if links else {})

    def _carve(self, census: Census, progress: Progress) -> None:
        carving, name = self.carving, f"{self.carving.name}-{self.day}"
        share = carving.origin.path.stat().st_size * census.rows[str(self.day)] // census.total
        files.remove_drafts(carving.scratch, name)
        carving.require_space(scratch=share * _SCRATCH_COPIES, out=share // 2)
        with (
            files.drafting(carving.scratch / f"{name}.day") as database,
            files.drafting(carving.scratch / f"{name}.restored") as restored,
            files.drafting(self.dump) as draft,
        ):
            with metered("carve") as meter, explained(carving.origin.path):
                new = self._select(database, census)
                new.history.steps.append(meter())
            with metered("dump") as meter:
                new.identity.dump = dump.write_dump(
                    database, draft, carving.level, progress=within(progress, 0.2, 0.7)
                )
                new.history.steps.append(meter())
            with metered("verify") as meter:
                try:
                    new.history.verified = verify(
                        draft, new, restored, database, progress=within(progress, 0.7, 1)
                    )
                except DamagedError as error:
                    raise NetstrataError(
                        f"The dump of {self.day} fails verification: {error}."
                    ) from error
                new.history.steps.append(meter())
            for scratch in (database, restored):  # once the day is done, no run looks for them
                scratch.unlink()
            commit.commit(draft, self.dump, new, self.manifest)

    def _select(self, database: Path, census: Census) -> Manifest:
        def work(connection: sqlite3.Connection) -> Outline:
            outline = self.carving.outline_in(connection)
            copy_day(connection, outline, self.day, self.carving.index, census)
            return outline

        outline = self.carving.origin.read(database, work)
        with sqlite.reading(database) as connection:
            identity = Identity(
                source="carve",
                partition=str(self.day),
                folder=self.dump.parent.name,
                format=FORMAT,
                options=self._options(),
                inputs=[],
                rows=sqlite.row_counts(connection),
                span=Span(f"{self.day} 00:00:00", f"{self.day + timedelta(1)} 00:00:00"),
                dump=None,
                dangling=[count_dangling(connection, link) for link in outline.links],
            )
        history = History(
            digest(database),
            tools(),
            origin=self.carving.index.stem,
            unreadable_times=census.unreadable,
        )
        return Manifest(identity=identity, history=history)

    def _upload(self) -> None:
        if not (known := self.read_manifest()):
            raise NetstrataError(
                f"{self.dump} has no manifest, so it is unverified. Carve it anew with --replace."
            )
        store = open_store(self.carving.store)
        store.check_usable(self.carving.out)
        old = store.read(key := publish.identity_key(known.identity), manifest.SIZE_LIMIT)
        if (
            old
            and not self.carving.replace
            and not known.identity.includes(manifest.decode(old.content, key).identity)
        ):
            raise NetstrataError(f"Uploading would lose published rows of {store.place(key)}.")
        with (
            metered("upload") as meter,
            publish.publishing(store, known, {"dump": self.dump}, old, silent),
        ):
            known.history.steps.append(meter())
            files.write(self.manifest, known.encode())
