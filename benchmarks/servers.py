"""Servers on loopback for benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def serving(command: Callable[[int], Sequence[object]], probe: str = "/") -> Iterator[str]:
    """Runs the command for a free port, and gives its URL once it answers."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url, quiet = f"http://127.0.0.1:{port}", subprocess.DEVNULL
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(list(map(str, command(port))), stdout=quiet, stderr=quiet) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), direct.open(url + probe):
                    break
                time.sleep(0.1)
            else:
                sys.exit(f"{command(port)[0]} did not start.")
            yield url
        finally:
            server.kill()


@contextmanager
def minio(folder: Path) -> Iterator[None]:
    """Points boto3 at it, here and in the processes that this one starts."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD")
    os.environ |= dict.fromkeys(keys, "benchmark")
    os.environ |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    if not (
        program := shutil.which("minio", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    ):
        sys.exit("This benchmark needs minio.")
    with serving(
        lambda port: [program, "server", "--address", f"127.0.0.1:{port}", folder],
        "/minio/health/cluster",
    ) as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        yield
