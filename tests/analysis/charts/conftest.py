import pytest

from netstrata.pipeline.demo import stories, write_archives
from netstrata.pipeline.partitions.building import MADE_UP_MARK
from tests.helpers.support import call


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The data folder of the demo's story."""
    folder = tmp_path_factory.mktemp("story")
    archives = write_archives(folder, stories.BLOCK_OF_TOR)
    (folder / MADE_UP_MARK).touch()
    call("netstrata", "build", *archives, "--data", folder / "data")
    return folder / "data"
