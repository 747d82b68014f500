"""Several files change together or not at all, wherever the change is cut off."""

from contextlib import suppress
from pathlib import Path

import pytest

from netstrata.pipeline.core import change

MANIFEST = Path("data/x.manifest.json")
NAMES = [Path("data/x.a"), Path("elsewhere/x.b"), MANIFEST]


def state():
    return {path.read_text() for path in NAMES}, Path("data/x.spent").exists()


@pytest.mark.parametrize("renames", range(5))
def test_a_change_that_is_cut_off_is_finished_or_never_began(renames, monkeypatch):
    for path in (*NAMES, Path("data/x.spent")):
        path.parent.mkdir(exist_ok=True), path.write_text("old")
    allowed, rename = iter(range(renames)), Path.replace

    def cut_off(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(source, target)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", cut_off)
        with change.changing(MANIFEST) as pending:
            for path in NAMES:
                pending.draft(path).write_text("new")
            pending.removals.append(Path("data/x.spent"))
    assert change.is_unfinished(MANIFEST) == (0 < renames < 4)
    change.finish(MANIFEST)
    assert state() == (({"new"}, False) if renames else ({"old"}, True))
    assert not list(Path().glob("*/.*"))
