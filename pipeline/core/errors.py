"""Failures that users can act on. Their text is the whole report: no traceback is shown."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager


class NetstrataError(Exception):
    """Something that was asked for cannot be completed."""


class UsageError(NetstrataError):
    """The call itself is wrong."""


class NotFound(NetstrataError):
    """A server or a store is certain that it has no such file."""


class NotYet(NetstrataError):
    """What a partition is built from is known only once an earlier step has run."""


class DamagedError(NetstrataError):
    """A file is cut, corrupt, empty or not what it claims to be."""


class Unrecognised(DamagedError):
    """A sound file, as far as it was read, of no source."""


@contextmanager
def explained(place: object) -> Iterator[None]:
    """Turn what the system or SQLite refuses while working on `place` into a message."""
    full = f"{place}: the disk is full. Free some space and run again; nothing was lost."
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise NetstrataError(full) from error
        raise NetstrataError(f"{error.filename or place}: {error.strerror or error}.") from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise NetstrataError(full) from error
        raise NetstrataError(f"{place}: SQLite reports: {error}.") from error


@contextmanager
def damaged_input(path: object) -> Iterator[None]:
    """Readers say what is wrong with "it". This says which file that is, and what to do."""
    try:
        yield
    except Unrecognised as error:
        raise NetstrataError(f"{path} cannot be used: {error}.") from error
    except DamagedError as error:
        raise NetstrataError(
            f"{path} cannot be used: {error}. Get a good copy, or leave the file out."
        ) from error
