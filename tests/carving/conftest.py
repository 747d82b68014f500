import pytest

from tests.carving.support import SOURCE


@pytest.fixture
def carve(cli):
    def run(*words, source=SOURCE, status=0):
        common = ("--table", "posts", "--column", "at", "--out", "dumps", "--workers", 1)
        return cli("carve", source, *common, *words, status=status)

    return run
