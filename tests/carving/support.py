import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.helpers.support import plain_recipe, query

SOURCE, OUT = Path("source.db"), Path("out.sqlite3")
FIRST = ("--days", "2024-10-01")


def change(script, path=SOURCE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def dump(day):
    return Path(f"dumps/2024-10/2024-10-{day:02}.sql.zst")


def books(day):
    manifest = json.loads(dump(day).with_name(f"2024-10-{day:02}.manifest.json").read_text())
    return [each["books"] for each in manifest["identity"]["inputs"]]


def ask(file, sql):
    """Of a dump, by way of the sqlite3 shell."""
    Path("day.db").unlink(missing_ok=True)
    plain_recipe(Path("day.db"), file)
    return query(Path("day.db"), sql)
