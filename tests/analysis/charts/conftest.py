import pytest

from tests.helpers.support import call


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's data folder."""
    folder = tmp_path_factory.mktemp("demo")
    result = call("netstrata", "demo", "--data", folder)
    assert result.stderr.endswith(f"{folder / 'report.html'}\n")
    return folder / "data"
