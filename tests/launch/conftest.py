import pytest

from netstrata.pipeline.sources.tor.snowflakes.demo import windows
from tests.helpers.samples import archive
from tests.helpers.servers import write_index

MONTHS = "2021-12..2022-02"


@pytest.fixture
def collector(web, monkeypatch):
    for month in ("2021-12", "2022-01", "2022-02"):
        archive(f"collector/archive/snowflakes-{month}.tar.xz", *windows(month))
    write_index("collector")
    server = web("collector")
    monkeypatch.setenv("NETSTRATA_COLLECTOR", server.url)
    return server
