"""One change is one event, however many lines it shows in."""

import polars as pl

from netstrata.pipeline.analysis.events.departures import CROWD, CUSHION, DEEP, KEY

NEAR = 3  # days between the starts of events that can be the same one
_FIRST_FEW = 3  # countries that begin on a day before it counts as the crowd's first

_KIND = ["transport", "sign"]


def with_crowds(events: pl.DataFrame) -> pl.DataFrame:
    """Where dozens of countries begin to change within a week, one event names the `countries`."""
    day, crowd = pl.col("date"), ["crowd", *_KIND]
    events = (
        events.sort("date").with_row_index("id").with_columns(countries=pl.lit(None, pl.String))
    )
    starts = events.filter(pl.col("country") != "")
    together = starts.rolling(
        "date", period=f"{2 * NEAR + 1}d", offset=f"-{NEAR + 1}d", group_by=_KIND
    ).agg(together=pl.len())
    depth = pl.col("sign") * ((pl.col("users") + CUSHION) / (pl.col("expected") + CUSHION)).log()
    members = (
        starts.join(together.filter(pl.col("together") >= CROWD), on=["date", *_KIND], how="semi")
        .sort("date")
        .with_columns(
            crowd=(day.diff().dt.total_days() > NEAR).fill_null(True).cum_sum().over(_KIND)
        )
        .with_columns(begins=pl.len().over("date", *_KIND) >= _FIRST_FEW)
        .filter(day >= day.filter("begins").min().over(crowd))
        # A country that falls much further than the crowd may be blocked as well.
        .filter((pl.col("sign") > 0) | (depth < depth.median().over(crowd) + DEEP / 2))
    )
    merged = members.group_by(crowd).agg(
        day.min(),
        pl.col("last").quantile(0.5, "higher").cast(pl.Date),
        pl.col("users", "expected").sum(),
        pl.col("ongoing", "partial").mean() >= 0.5,
        country=pl.lit(""),
        countries=pl.col("country").unique().sort().str.join(" "),
    )
    alone = events.join(members, on="id", how="anti").filter("is_own")
    totals = _alongside(alone.filter(country=""), merged, ["transport"])
    return pl.concat([alone.join(totals, on="id", how="anti"), merged], how="diagonal").drop(
        "id", "crowd", "is_own"
    )


def without_echoes(events: pl.DataFrame) -> pl.DataFrame:
    """Leaves out the events that another one already tells of."""
    events = events.with_row_index("id")
    country, transport = (pl.col(name) != "" for name in KEY)
    pairs, countries = events.filter(country, transport), events.filter(country, ~transport)
    size, wider_size = (pl.col(f"users{end}") - pl.col(f"expected{end}") for end in ("", "_right"))
    echoes = [
        _alongside(pairs, countries, ["country"]),
        _alongside(pairs, events.filter(~country, transport), ["transport"]),
        _alongside(
            events.filter(~country, ~transport, pl.col("countries").is_null()), countries, []
        ).filter(wider_size / size > 0.5),
    ]
    return events.join(
        pl.concat(each["id"].to_frame() for each in echoes), on="id", how="anti"
    ).drop("id")


def _alongside(events: pl.DataFrame, others: pl.DataFrame, same: list[str]) -> pl.DataFrame:
    apart = (pl.col("date") - pl.col("date_right")).dt.total_days().abs()
    return events.join(others, on=["sign", *same]).filter(apart <= NEAR)
