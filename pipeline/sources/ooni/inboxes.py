"""Places where reports arrive: a folder, an S3 prefix, or a collector over SSH."""

import fcntl
import os
import re
import shlex
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.stores import open_store


class Arrival(NamedTuple):
    key: str
    size: int


class State(NamedTuple):
    size: int | None
    changed: float  # when
    is_open: bool | None  # for writing. None: that cannot be seen


class Inbox(Protocol):
    def arrivals(self) -> list[Arrival]: ...
    def state(self, key: str) -> State: ...
    def delete(self, key: str) -> None: ...
    def local(self, arrival: Arrival, scratch: Path) -> Path:
        """A file with its content, which is `scratch` if it had to be fetched."""


@contextmanager
def opened(place: str, ssh_command: str) -> Iterator[Inbox]:
    if place.lower().startswith(("ssh://", "sftp://")):
        with _over_ssh(place, ssh_command) as inbox:
            yield inbox
    elif place.startswith("s3://"):
        yield _Bucket(place)
    elif Path(place).exists():
        yield _Folder(Path(place))
    else:
        shown = "That" if "://" in place else place  # a URL may hold a password
        raise UsageError(f"{shown} is not a folder, s3://BUCKET/PREFIX or ssh://USER@HOST/PATH.")


class _Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def arrivals(self) -> list[Arrival]:
        paths = sorted(self._path.rglob("[!.]*")) if self._path.is_dir() else [self._path]
        return [Arrival(str(path), path.stat().st_size) for path in paths if path.is_file()]

    def state(self, key: str) -> State:
        is_open, status = _is_open_for_writing(key), os.stat(key)
        return State(status.st_size, status.st_mtime, is_open)

    def local(self, arrival: Arrival, scratch: Path) -> Path:
        return Path(arrival.key)

    def delete(self, key: str) -> None:
        os.unlink(key)


def _is_open_for_writing(path: str) -> bool | None:
    """Linux grants a file's owner a read lease only while no process at all may write to it."""
    if sys.platform != "linux":
        return None
    with open(path, "rb") as file:
        try:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual one would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError) or None
    return False


class _Bucket:
    def __init__(self, url: str) -> None:
        self._store = open_store(url)

    def arrivals(self) -> list[Arrival]:
        return [Arrival(*each) for each in self._store.sizes().items() if each[0][-1:] not in "/"]

    def state(self, key: str) -> State:
        return State(self._store.sizes(key).get(key), 0, False)  # an object appears only when whole

    def local(self, arrival: Arrival, scratch: Path) -> Path:
        if arrival.size:
            self._store.download(arrival.key, scratch, arrival.size, silent)
        return scratch

    def delete(self, key: str) -> None:
        self._store.delete(key)


class _Collector:
    def __init__(self, sftp: Any, folder: str) -> None:
        self._sftp, self._folder = sftp, folder

    def arrivals(self) -> list[Arrival]:
        found, folders = [], [self._folder]
        for folder in folders:
            for entry in self._sftp.listdir_attr(folder):
                path = f"{folder.rstrip('/')}/{entry.filename}"
                if stat.S_ISDIR(entry.st_mode) and entry.filename[0] != ".":
                    folders.append(path)
                elif stat.S_ISREG(entry.st_mode) and entry.filename[0] != ".":
                    found.append(Arrival(path, entry.st_size))
        return sorted(found)

    def state(self, key: str) -> State:
        status = self._sftp.stat(key)
        return State(status.st_size, status.st_mtime, None)

    def local(self, arrival: Arrival, scratch: Path) -> Path:
        self._sftp.get(arrival.key, scratch, prefetch=False)
        return scratch

    def delete(self, key: str) -> None:
        self._sftp.remove(key)


class _Channel(socket.socket):
    def get_name(self) -> str:
        return "ssh"


@contextmanager
def _over_ssh(url: str, ssh_command: str) -> Iterator[_Collector]:
    """SFTP through the user's own `ssh`, so that its keys, known hosts and settings apply."""
    try:
        import paramiko
    except ImportError as error:
        raise NetstrataError("Intake over SSH needs netstrata's `ssh` extra.") from error
    parts = urlsplit(url)
    if not re.fullmatch(r"(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-f:]+\])(:\d{1,5})?", parts.netloc):
        raise UsageError("Write it as ssh://USER@HOST:PORT/PATH, with no password.")
    command = [*shlex.split(ssh_command), "-s", f"ssh://{parts.netloc}", "sftp"]
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryFile() as complaints:
        with theirs:
            end = theirs.fileno()
            ssh = subprocess.Popen(command, stdin=end, stdout=end, stderr=complaints)
        with ssh, _Channel(fileno=ours.detach()) as channel:
            try:
                yield _Collector(paramiko.SFTPClient(channel), unquote(parts.path) or ".")  # type: ignore[arg-type]
            except (paramiko.SSHException, paramiko.SFTPError, EOFError, ConnectionError) as error:
                complaints.seek(0)
                said = complaints.read().decode(errors="replace").strip()
                raise NetstrataError(f"{parts.netloc}: {said or error}") from error
