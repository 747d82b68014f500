"""Reading on several cores gives what one core gives, and leaves no process behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.sources.ooni import demo, processes
from tests.helpers.support import file_of, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks only on Linux")


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


def test_several_processes_write_the_same_bytes(cli, monkeypatch):
    for number, test in enumerate(("tor", "torsf", "web_connectivity", "vanilla_tor")):
        path = Path(f"in/raw/20150701/23/IR/{test.replace('_', '')}/a.jsonl.gz")
        path.parent.mkdir(parents=True)
        path.write_bytes(b"".join(demo.measurements("2015-07-01", "IR", test, 5, targets=3)))
        Path(f"in/{number}").write_bytes(b"".join(demo.report("2015-07-01", number, 3, 100)))
    cli("run", "in", "--data", "one", "--workers", 1)
    monkeypatch.setattr(processes, "WORTHWHILE_BYTES", 0)
    cli("run", "in", "--data", "many", "--workers", 1)
    dump = file_of("ooni-2015-07-01", ".sql.zst", "")
    for name in (
        dump,
        *(f"reports-{side}/streams/2015-07-01.json" for side in ("raw", "sanitised")),
    ):
        assert Path("one", name).read_bytes() == Path("many", name).read_bytes()


def test_a_reader_that_dies_is_reported():
    with pytest.raises(NetstrataError, match="was killed"):
        list(processes.in_processes(os._exit, [1, 1], 1 << 30))


def test_readers_end_when_their_parent_is_killed():
    code = f"import os, time; os.cpu_count = lambda: 2; import {processes.__name__} as p; list(p.in_processes(time.sleep, [99, 99], 1 << 30))"
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        wait_for(lambda: len(psutil.Process(parent.pid).children()) == 2)
        readers = psutil.Process(parent.pid).children()
        parent.send_signal(signal.SIGKILL)

    def has_ended(reader):
        try:
            return reader.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(has_ended, readers)), seconds=30)
