"""Ten days out of 500,000 posts, against copying the file and dumping each day with the shell."""

import base64
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from random import Random

from benchmarks.harness import WORK, scratch, shell, show, timed
from netstrata.pipeline.core.files import replacing

POSTS, USERS, TAGS, DAYS = 500_000, 40_000, 5_000, 10
_SCHEMA = Path(__file__).with_name("firehose.sql")
_START = datetime(2024, 10, 1, tzinfo=UTC)

# The time column has no index, so each day scans it.
_BY_SHELL = """
cp {source} copy.db
for day in $(seq -f 2024-10-%02g 1 {days}); do
    sqlite3 day.db < {schema}
    sqlite3 day.db "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        ATTACH 'copy.db' AS s; BEGIN;
        INSERT INTO posts SELECT * FROM s.posts WHERE timestamp >= '$day' AND timestamp < '$day~';
        INSERT INTO post_hashtags SELECT * FROM s.post_hashtags
            WHERE post_id IN (SELECT id FROM posts);
        INSERT INTO media SELECT * FROM s.media WHERE post_id IN (SELECT id FROM posts);
        INSERT INTO hashtags SELECT * FROM s.hashtags
            WHERE id IN (SELECT hashtag_id FROM post_hashtags);
        INSERT INTO users SELECT * FROM s.users WHERE did IN (SELECT author_did FROM posts); COMMIT"
    sqlite3 day.db .dump | zstd -15 -T0 > $day.sql.zst
    zstdcat $day.sql.zst | sqlite3 -cmd 'PRAGMA synchronous = OFF' back.db
    test "$(sqlite3 back.db 'PRAGMA integrity_check')" = ok
    test "$(sqlite3 back.db .sha3sum)" = "$(sqlite3 day.db .sha3sum)"
    rm day.db back.db
done
"""


def firehose() -> Path:
    path = WORK / "firehose-10-days.db"
    if not path.exists():
        with replacing(path) as draft, closing(sqlite3.connect(draft)) as database, database:
            database.executescript(
                f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000; {_SCHEMA.read_text()}"
            )
            _fill(database, Random(0))
    return path


def _fill(database: sqlite3.Connection, random: Random) -> None:
    def token(size: int) -> str:
        return base64.b32encode(random.randbytes(size)).decode().lower().rstrip("=")

    def word() -> str:
        return "".join(
            random.choices("etaoinshrdlucmfwypvbgk", range(22, 0, -1), k=random.randint(2, 9))
        )

    def popular(count: int) -> int:
        return int(count * random.random() ** 3)

    words = [
        *["the", "i", "a", "to", "and", "it's", "of", "is", "😀", "こんにちは", "não\n"],
        *(word() for _ in range(30_000)),
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    users = [f"did:plc:{token(15)}" for _ in range(USERS)]
    database.executemany(
        "INSERT INTO users VALUES (?, ?, ?, ?)",
        (
            (
                did,
                f"{word()}{word()}.example.social",
                str(_START - timedelta(seconds=random.randrange(10**7))),
                popular(5000),
            )
            for did in users
        ),
    )
    database.executemany(
        "INSERT INTO hashtags VALUES (?, ?)", ((n, f"{word()}{n}") for n in range(TAGS))
    )
    for post in range(1, POSTS + 1):
        author = users[popular(USERS)]
        time = _START + timedelta(days=DAYS * (post - random.random()) / POSTS)
        row = (
            post,
            f"at://{author}/app.bsky.feed.post/{token(8)}",
            author,
            " ".join(random.choices(words, cum_weights=weights, k=1 + popular(60))),
            f"{time:%Y-%m-%dT%H:%M:%S}.{time.microsecond // 1000:03}Z",
            random.choice(("en", "en", "en", "ja", "pt", None)),
            max(1, post - popular(30_000)) if random.random() < 0.4 else None,
        )
        database.execute("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        while random.random() < 0.2:
            database.execute(
                "INSERT OR IGNORE INTO post_hashtags VALUES (?, ?)", (post, popular(TAGS))
            )
        while random.random() < 0.15:
            database.execute(
                "INSERT INTO media VALUES (NULL, ?, 'image/jpeg', ?)",
                (post, random.randrange(10**6)),
            )


def main() -> None:
    source, folder = firehose(), WORK / "scratch"

    def size() -> int:
        return sum(path.stat().st_size for path in folder.rglob("*.sql.zst"))

    script = _BY_SHELL.format(source=shell(source), schema=shell(_SCHEMA), days=DAYS)
    baseline = timed(f"cd {shell(folder)}; {script}", scratch, repeats=1)
    show(
        "copy, INSERT, .dump | zstd -15 -T0 (baseline)",
        baseline,
        note=f"{(theirs := size()):,} bytes",
    )
    live = Path(shutil.copy(source, WORK / "growing.db"))
    carve = shell("netstrata", "carve", live, "--table", "posts", "--column", "timestamp")
    carve += f" --out {shell(folder)} --days"
    show("netstrata carve, 1 day", timed(f"{carve} 2024-10-05", scratch, repeats=1))
    carve += f" 2024-10-01..2024-10-{DAYS}"
    whole = timed(carve, scratch, repeats=1)
    show(f"netstrata carve, {DAYS} days", whole, baseline, f"{size() / theirs:.3f} x its size")
    with closing(sqlite3.connect(live)) as database, database:
        database.execute(
            "INSERT INTO posts SELECT NULL, 'late', author_did, text, timestamp, NULL, NULL"
            " FROM posts LIMIT 1"
        )
    show("again, after one late row", timed(carve, repeats=1))
    live.unlink()
