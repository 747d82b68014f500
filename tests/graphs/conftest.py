import csv
import io

import pytest

from tests.helpers.support import REAL


@pytest.fixture(scope="session")
def graphs():
    """The folder of real graphs."""
    if not (REAL / "graphs").is_dir():
        pytest.skip("the real data is not here")
    return REAL / "graphs"


@pytest.fixture
def compress(cli, tmp_path):
    """Compresses text, bytes or a path as the graph `g`."""

    def run(source, *options, status=0):
        if isinstance(source, str | bytes):
            content = source.encode() if isinstance(source, str) else source
            (source := tmp_path / "edges.txt").write_bytes(content)
        return cli("graph", "compress", source, "--name", "g", *options, status=status)

    return run


@pytest.fixture
def ask(cli):
    """The rows that a command prints for the graph `g`, with their header."""

    def run(command, *words):
        printed = cli("graph", command, "g", *words).stdout_bytes.decode()
        return [tuple(row) for row in csv.reader(io.StringIO(printed, newline=""))]

    return run
