"""What a place that holds dumps and manifests can do."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.progress import Progress


class Stored(NamedTuple):
    content: bytes
    version: str


class Overtaken(NetstrataError):
    def __init__(self, place: str) -> None:
        super().__init__(f"Another publisher has just replaced {place}. Run again.")


class Denied(NetstrataError):
    """The store does not allow this, and so says nothing of what it holds."""


class Mirror(ABC):
    """A store as a reader sees it. Keys look like `SOURCE/PARTITION.manifest.json`."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/") or url

    def place(self, key: str) -> str:
        return f"{self.url}/{key}"

    @abstractmethod
    def sizes(self, prefix: str = "") -> dict[str, int]:
        """Of all keys that start with `prefix`. Raises `Denied` where there is no listing."""

    @abstractmethod
    def read(self, key: str, limit: int) -> Stored | None:
        """A small object, or None where the store is certain that there is none."""

    @abstractmethod
    def download(self, key: str, part: Path, size: int, progress: Progress) -> None:
        """Make `part` the object, which should have `size` bytes. Raises `NotFound` for none."""

    def _refuse_above(self, limit: int, key: str, size: int) -> None:
        if size > limit:
            raise NetstrataError(f"{self.place(key)} is over the {files.size_text(limit)} allowed.")

    @staticmethod
    def _expect(expected: int, size: int) -> None:
        if size != expected:
            raise DamagedError(f"it has {size:,} bytes, and its manifest says {expected:,}")


class Store(Mirror):
    def check_readable(self, data: Path) -> None:
        """Fail if this is no store to compare the data folder with. It writes nothing."""
        self.sizes("index.json")

    def check_usable(self, data: Path) -> None:
        """Fail now if publishing from this data folder would fail later."""
        self.check_readable(data)

    def is_open_to_all(self, key: str) -> bool:
        """Whether it is known that anyone can read this object."""
        return False

    @abstractmethod
    def write(self, key: str, content: bytes, replaces: Stored | None) -> None:
        """Write only if the key still holds `replaces`. Raises `Overtaken` otherwise."""

    @abstractmethod
    def upload(self, path: Path, key: str, progress: Progress) -> None: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...
