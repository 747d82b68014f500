"""Running programs and servers, and looking into what they made."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from netstrata import tasks
from netstrata.tasks.cluster import run_in_order

ROOT = Path(__file__).parents[2]
REAL = Path(os.environ.get("NETSTRATA_REAL_DATA", ROOT.parent / "shared" / "data"))


def program(name):
    servers = ["/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]  # where Debian has them
    folders = [Path(sys.executable).parent, os.environ["PATH"], *servers]
    path = shutil.which(name, path=":".join(map(str, folders)))
    if not path:
        stop = pytest.fail if os.environ.get("NETSTRATA_REQUIRE_PROGRAMS") else pytest.skip
        stop(f"{name} is not installed")
    return path


def call(name, *words, status=0, **options):
    """Runs a program and checks its exit status."""
    done = subprocess.run(
        [program(name), *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@contextmanager
def listening(command, port, **options):
    def accepts():
        assert server.poll() is None, f"{command[0]} stopped"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as server:
        try:
            wait_for(accepts)
            yield
        finally:
            server.kill()


@contextmanager
def serving(command, port, probe="/", **options):
    url = f"http://127.0.0.1:{port}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answers():
        with suppress(OSError), direct.open(url + probe, timeout=5):
            return True

    with listening(command, port, **options):
        wait_for(answers)
        yield url


def file_of(partition, suffix=".sqlite3", data="data"):
    return Path(data, re.sub(r"-(\d[\d-]+|undated)$", "", partition), partition + suffix)


def query(database, sql, *parameters):
    """`database` is a path, or the name of a partition in ./data."""
    path = database if isinstance(database, Path) else file_of(database)
    assert path.exists()
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def content(database, without=()):
    """Every table's rows, in no particular order."""
    names = query(database, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    return {
        name: sorted(
            map(repr, query(database, 'SELECT * FROM "{}"'.format(name.replace('"', '""'))))
        )
        for (name,) in names
        if name not in without
    }


def manifest(partition, data="data"):
    return json.loads(file_of(partition, ".manifest.json", data).read_text())


def outputs(folder="data"):
    """The files in a data folder or a store, less caches and locks."""
    return sorted(
        str(path.relative_to(folder))
        for path in Path(folder).rglob("*")
        if path.is_file() and "hashes" not in path.parts and path.suffix != ".lock"
    )


def plain_recipe(out, *dumps):
    """How people merge dumps without netstrata."""
    steps = f"{program('zstdcat')} {' '.join(map(str, dumps))} | sed 's/INSERT INTO/INSERT OR IGNORE INTO/g' | {program('sqlite3')} {out}"
    assert call("bash", "-o", "pipefail", "-c", steps).stderr == ""


def finish(task_name, partition, *inputs, **parameters):
    """A task and all that it needs, with no scheduler, which hundreds of builds cannot wait for."""
    kind = getattr(tasks, task_name)
    parameters = {
        name: value if value is True else str(value) for name, value in parameters.items()
    }
    run_in_order(kind(partition=str(partition), inputs=list(map(str, inputs)), **parameters))
