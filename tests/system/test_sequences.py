"""Random sequences of commands over two data folders and a store, against plain sets of records."""

import os
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from netstrata.pipeline.database.restore import restore
from netstrata.tasks.cli import main
from tests.helpers.samples import loose, window

MONTHS = ("2022-09", "2022-10")
DAYS = [f"{month}-{day:02}" for month in MONTHS for day in (1, 2, 3)]
POSTS_DAY = "2024-10-01"

folders = st.sampled_from(["a", "b"])
logs = st.frozensets(st.sampled_from(DAYS), min_size=1, max_size=4)


def netstrata(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert "Traceback" not in result.output
    return result


def stored(path, sql="SELECT substr(end, 1, 10) FROM intervals"):
    """The records in a database or a dump."""
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix == ".zst":
            restore(path, path := Path(folder, "restored"))
        with closing(sqlite3.connect(path)) as database:
            return {value for (value,) in database.execute(sql)}


def records_in(folder, pattern="snowflakes/*"):
    paths = [path for path in folder.glob(pattern) if path.suffix in (".sqlite3", ".zst")]
    return set().union(*map(stored, paths))


class Month:
    """What a place has of one month: the inputs that went into it, each a set of records."""

    def __init__(self):
        self.inputs, self.is_copy = set(), False

    @property
    def records(self):
        return {day for _, days in self.inputs for day in days}


class Commands(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.places = {name: defaultdict(Month) for name in ("a", "b", "store")}
        self.once_held = {"a": set(), "b": set()}  # since `clean --replaced`
        self.posts, self.carved, self.last_post = set(), set(), 0

    def teardown(self):
        shutil.rmtree(self.root)

    def held(self, place):
        return {day for month in self.places[place].values() for day in month.records}

    def add(self, folder, days, replaced=None):
        """Writes a log, and notes what building it should do."""
        text = [window(snowflake_stats_end=f"{day} 12:00:00 (86400 s)") for day in sorted(days)]
        touched = sorted({day[:7] for day in days} & {replaced or day[:7] for day in days})
        for name in touched:
            # A file of one month is known by all of its content, and any other by that month's.
            share = frozenset(day for day in days if day.startswith(name))
            month, new = self.places[folder][name], {(share == days, share)}
            inputs = new if replaced else month.inputs | new
            month.inputs, month.is_copy = inputs, month.is_copy and inputs == month.inputs
        return loose(self.root / f"{'+'.join(sorted(days))}.log", *text), touched

    def command(self, name, folder, *words):
        return netstrata(name, *words, "--data", self.root / folder, "--workers", 1)

    @rule(folder=folders, days=logs)
    def build(self, folder, days):
        log, _ = self.add(folder, days)
        assert self.command("build", folder, log).exit_code == 0

    @rule(folder=folders, days=logs)
    def run(self, folder, days):
        log, touched = self.add(folder, days)
        refused = False
        for name in touched:
            ours, theirs = self.places[folder][name], self.places["store"][name]
            if theirs.inputs <= ours.inputs or theirs.records == ours.records:
                theirs.inputs = set(ours.inputs)
            else:
                refused = True
        result = self.command("run", folder, log, "--to", self.root / "store")
        assert result.exit_code == refused, result.output
        assert refused == ("would lose" in result.output)

    @rule(folder=folders, days=logs, is_published=st.booleans())
    def replace(self, folder, days, is_published):
        name = min(days)[:7]
        log, _ = self.add(folder, days, replaced=name)
        if is_published:
            self.once_held[folder] |= self.places["store"][name].records
            self.places["store"][name].inputs = set(self.places[folder][name].inputs)
        words = ["--to", self.root / "store"] * is_published
        result = self.command("run", folder, log, "--replace", "--months", name, *words)
        assert result.exit_code == 0, result.output

    @precondition(lambda self: self.held("store"))
    @rule(folder=folders)
    def pull(self, folder):
        for name, theirs in self.places["store"].items():
            ours = self.places[folder][name]
            if theirs.inputs and (ours.is_copy or not ours.inputs):
                ours.inputs, ours.is_copy = set(theirs.inputs), True
            elif not theirs.inputs <= ours.inputs:
                is_same = theirs.records == ours.records
                ours.inputs = self.inputs_after_pull(folder, name, is_same, ours, theirs)
        result = self.command("pull", folder, self.root / "store")
        assert result.exit_code == 0, result.output

    def inputs_after_pull(self, folder, name, is_same, ours, theirs):
        """Equal dumps show that there is nothing to add, and only a dumped partition has one."""
        manifest = self.root / folder / "snowflakes" / f"snowflakes-{name}.manifest.json"
        is_dumped = '"dump": null' not in manifest.read_text()
        return ours.inputs if is_same and is_dumped else ours.inputs | theirs.inputs

    @rule(folder=folders, what=st.sampled_from(["--databases", "--dumps", "--raw", "--replaced"]))
    def clean(self, folder, what):
        if self.held(folder):
            assert netstrata("clean", what, "--data", self.root / folder).exit_code == 0
            if what == "--replaced":
                self.once_held[folder] = set()

    @rule(place=st.sampled_from(["a", "b", "store"]))
    def merge(self, place):
        if self.held(place):
            (out := self.root / "merged.sqlite3").unlink(missing_ok=True)
            result = netstrata("merge", out, self.root / place)
            assert result.exit_code == 0, result.output
            assert stored(out) == self.held(place)

    @rule(arriving=st.integers(1, 3), pruned=st.integers(0, 3))
    def carve(self, arriving, pruned):
        """Rows of one day arrive late, while the application prunes its oldest."""
        with closing(sqlite3.connect(source := self.root / "posts.db")) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS posts (id INTEGER PRIMARY KEY, at)")
            self.posts -= set(sorted(self.posts)[:pruned])
            self.posts |= set(range(self.last_post, self.last_post + arriving))
            self.last_post += arriving
            database.execute("DELETE FROM posts")
            rows = [(number, f"{POSTS_DAY} 12:00:00") for number in self.posts]
            database.executemany("INSERT INTO posts VALUES (?, ?)", rows)
        self.carved |= self.posts
        words = ["--table", "posts", "--column", "at", "--date", POSTS_DAY, "--workers", 1]
        result = netstrata("carve", source, *words, "--out", self.root / "dumps")
        assert result.exit_code == 0, result.output
        (dump,) = self.root.glob("dumps/2024-10/*.zst")
        assert stored(dump, "SELECT id FROM posts") == self.carved

    @invariant()
    def every_place_has_its_records_and_dropped_ones_are_kept(self):
        for place in self.places:
            assert records_in(self.root / place) == self.held(place)
        for folder, once in self.once_held.items():
            once |= self.held(folder)
            if dropped := once - self.held(folder) - self.held("store"):
                assert dropped <= records_in(self.root / folder, "replaced/*/snowflakes/*")


TestCommands = Commands.TestCase
TestCommands.settings = settings(
    max_examples=int(os.environ.get("NETSTRATA_SEQUENCES", 12)),
    stateful_step_count=15,
    phases=[Phase.generate],
)
