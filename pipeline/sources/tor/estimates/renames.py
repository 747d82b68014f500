"""A bridge that restarts under a new nickname restates its last reports, and is still one instance.

Processes that run side by side under one fingerprint publish in turn, and count different users.
So a nickname is taken for an earlier one's successor only if it first published after that one's
last descriptor, and repeats what that one reported.
"""

import polars as pl

from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.frames import LABEL, Schema
from netstrata.pipeline.analysis.series.month import Month
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE, Reporters

_DRIFT = 0.05  # of a history's bytes, which a restart changes slightly
_INTERVAL = ["type", "begin", "end"]
_PAIR = [*INSTANCE, "successor"]
_REPORTS: Schema = {
    **dict.fromkeys(INSTANCE, LABEL),
    **dict.fromkeys(_INTERVAL, pl.String),
    **dict.fromkeys(["reqs", "bytes"], pl.Int64),
}


def under_last_names(month: Month, who: Reporters, intervals: pl.DataFrame) -> pl.DataFrame:
    """The intervals with each instance's last nickname, and of those restated the later copy."""
    if (renames := month.once(_renames, who)).is_empty():
        return intervals
    is_affected = pl.col("fingerprint").is_in(renames["fingerprint"].implode())
    renamed = (
        intervals.filter(is_affected)
        .join(renames, on=INSTANCE, how="left")
        .with_columns(nickname=pl.coalesce("successor", "nickname"))
        .sort("last", "id", nulls_last=True)
        .unique([*INSTANCE, *_INTERVAL], keep="last")
    )
    others = intervals.filter(~is_affected)
    return pl.concat([others, renamed.select(others.columns)]).sort("interval")


def _renames(month: Month, who: Reporters) -> pl.DataFrame:
    """Each abandoned nickname, when it `last` published, and its final `successor`."""
    published = pl.col("published")
    lives = (
        who.publications(month).group_by(INSTANCE).agg(first=published.min(), last=published.max())
    )
    later = lives.select("fingerprint", successor="nickname", since="first")
    pairs = lives.join(later, on="fingerprint").filter(pl.col("last") < pl.col("since"))
    if pairs.is_empty():
        return pairs
    renames = (
        pairs.join(_restating(month, who, pairs), on=_PAIR, how="semi")
        .sort("since", pl.col("successor").cast(pl.String))
        .unique(INSTANCE, keep="first", maintain_order=True)
    )
    final: dict[tuple[str, str], str] = {}
    for fingerprint, old, new in renames.select(_PAIR).reverse().iter_rows():
        final[fingerprint, old] = final.get((fingerprint, new), new)
    successors = [final[each] for each in renames.select(INSTANCE).iter_rows()]
    return renames.select(*INSTANCE, "last", successor=pl.Series(successors, dtype=LABEL))


def _restating(month: Month, who: Reporters, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs that agree on at least half of the intervals that both report."""
    fingerprints = ", ".join(f"x'{each}'" for each in pairs["fingerprint"].unique())

    def sql(_: Database) -> str:
        return f"""
            SELECT hex(fingerprint), nickname, intervals.type, begin, end,
                coalesce(reqs, -1), coalesce(bytes, -1)
            FROM descriptors JOIN intervals ON descriptor = descriptors.id
            LEFT JOIN dir_reqs ON dir_reqs.interval = intervals.id
            LEFT JOIN bw_history ON bw_history.interval = intervals.id
            WHERE fingerprint IN ({fingerprints}) AND coalesce(reqs, bytes) NOT NULL
        """

    reports = month.rows(who.source, sql, _REPORTS).drop("database").unique()
    restated = reports.rename({"nickname": "successor"})
    is_alike = (pl.col("reqs") == pl.col("reqs_right")) & (
        (pl.col("bytes") - pl.col("bytes_right")).abs() <= _DRIFT * pl.col("bytes").abs()
    )
    return (
        pairs.join(reports, on=INSTANCE)
        .join(restated, on=["fingerprint", "successor", *_INTERVAL])
        .group_by(_PAIR)
        .agg(agreement=is_alike.mean(), requests=(pl.col("reqs") == pl.col("reqs_right")).all())
        .filter(pl.col("agreement") >= 0.5, "requests")
    )
