"""What an installation gets."""

import zipfile
from pathlib import Path

from tests.helpers.support import ROOT, call


def test_the_wheel_has_one_package_with_all_of_its_files():
    call("python", "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd(), cwd=ROOT)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == {"netstrata/__init__.py", "netstrata/py.typed"} | {
        f"netstrata/{path.relative_to(ROOT)}"
        for folder in ("pipeline", "tasks")
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
