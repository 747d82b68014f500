"""What a place that holds dumps and manifests can do."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import NetstrataError
from pipeline.progress import Progress


class Stored(NamedTuple):
    content: bytes
    version: str


class Overtaken(NetstrataError):
    def __init__(self, place: str) -> None:
        super().__init__(f"Another publisher has just replaced {place}. Run again.")


class Store(ABC):
    """Keys look like `SOURCE/PARTITION.manifest.json`."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/") or url

    def place(self, key: str) -> str:
        return f"{self.url}/{key}"

    def check_usable(self, data: Path) -> None:
        """Fail now if publishing from this data folder would fail later."""
        self.sizes("netstrata")

    @abstractmethod
    def sizes(self, prefix: str = "") -> dict[str, int]:
        """Of all keys that start with `prefix`."""

    @abstractmethod
    def read(self, key: str, limit: int) -> Stored | None:
        """A small object, or None where the store is certain that there is none."""

    @abstractmethod
    def write(self, key: str, content: bytes, replaces: Stored | None) -> None:
        """Write only if the key still holds `replaces`. Raises `Overtaken` otherwise."""

    @abstractmethod
    def upload(self, path: Path, key: str, progress: Progress) -> None: ...

    @abstractmethod
    def local_copy(self, key: str, size: int, scratch: Path) -> AbstractContextManager[Path]:
        """An object of a known size as a file, fetched into the folder `scratch` if need be."""

    @abstractmethod
    def delete(self, key: str) -> None: ...
