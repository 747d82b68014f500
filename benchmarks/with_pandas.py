"""The whole-network series as a straightforward pandas script: the baseline, and a second opinion.

python -m benchmarks.with_pandas DATA country|transport|version|combined
python -m benchmarks.with_pandas DOWNLOAD.csv ranges
"""

import sqlite3
import sys
from contextlib import closing
from math import lgamma
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

DAY = 86_400
INSTANCE_DAY = ["fingerprint", "nickname", "day"]
_INTERVALS = """
    SELECT intervals.id AS interval, unixepoch(begin) AS begin, unixepoch(end) AS end, precedence,
        descriptor, fingerprint, nickname, {1} AS value
    FROM {0} JOIN intervals ON interval = intervals.id
    JOIN descriptors ON descriptor = descriptors.id WHERE intervals.type = '{2}'
"""


def read(data: Path, source: str, sql: str) -> Any:
    frames = []
    for number, path in enumerate(sorted(data.glob(f"{source}/*.sqlite3"))):
        with closing(sqlite3.connect(path)) as connection:
            frames.append(pd.read_sql(sql, connection).assign(database=number))
    return pd.concat(frames, ignore_index=True)


def intervals(data: Path, *what: str) -> Any:
    copies = read(data, "bridge-extra-infos", _INTERVALS.format(*what))
    return copies.sort_values(["precedence", "descriptor"]).drop_duplicates("interval", keep="last")


def pieces(rows: Any) -> Any:
    rows = rows.loc[rows.index.repeat((rows.end - 1) // DAY - rows.begin // DAY + 1)]
    day = rows.begin // DAY + rows.groupby(level=0).cumcount()
    rows = rows.assign(day=day, length=rows.end - rows.begin).reset_index(drop=True)
    rows["begin"] = rows.begin.clip(lower=rows.day * DAY)
    rows["end"] = rows.end.clip(upper=(rows.day + 1) * DAY)
    rows = rows.sort_values(["begin", "end"])
    rows = rows[~(rows.begin < rows.groupby(INSTANCE_DAY).end.shift())]
    seconds = rows.end - rows.begin
    share = seconds / rows.length
    return rows.assign(seconds=seconds, share=share, value=rows.value * share)


def fractions(data: Path, requests: Any) -> Any:
    written = pieces(intervals(data, "bw_history", "bytes", "dirreq-write-history"))
    each = written.groupby(INSTANCE_DAY).agg(b=("value", "sum"), h=("seconds", "sum"))
    each["r"] = requests.groupby(INSTANCE_DAY).seconds.sum().reindex(each.index, fill_value=0)
    each["hRH"] = each.b * each[["h", "r"]].min(axis=1) / each.h
    each["nRH"] = (each.r - each.h).clip(lower=0)
    sums = each.groupby("day").sum()
    uptime = read(data, "bridge-statuses", "SELECT unixepoch(date) / 86400 day, hours FROM uptime")
    seconds_up = uptime.hours.map(int.bit_count).groupby(uptime.day).sum() * 3600
    frac = (sums.hRH * sums.h + sums.b * sums.nRH) / (sums.b * seconds_up)
    return frac[frac.between(0.1, 1.2)].rename("frac")


def shares(data: Path, requests: Any, key: str, by: list[str]) -> Any:
    rows = read(data, "bridge-extra-infos", f"SELECT * FROM {key}_reqs")
    rows = rows.merge(requests[["database", "interval", "share", *by]])
    return rows.assign(reqs=rows.reqs * rows.share).groupby([*by, key]).reqs.sum().reset_index()


def series(data: Path, key: str) -> Any:
    rows = intervals(data, "dir_reqs", "reqs", "dirreq-stats")
    requests = pieces(rows[(rows.end - rows.begin == DAY) & (rows.value > 0)])
    if key == "combined":
        requests["cell"] = requests.groupby(INSTANCE_DAY).ngroup()
        both = shares(data, requests, "country", ["cell"]).merge(
            shares(data, requests, "transport", ["cell"]), on="cell"
        )
        cells = requests.groupby("cell").agg(day=("day", "first"), total=("value", "sum"))
        both = both.join(cells, on="cell")
        both["high"] = both[["reqs_x", "reqs_y"]].min(axis=1)
        both["low"] = (both.reqs_x + both.reqs_y - both.total).clip(lower=0)
        keys, figures = ["country", "transport"], ["high", "low"]
        result = both.groupby(["day", *keys])[figures].sum().reset_index()
    else:
        totals = requests.groupby("day").value.sum().rename("reqs").reset_index()
        result = pd.concat([totals.assign(**{key: ""}), shares(data, requests, key, ["day"])])
        result, keys, figures = result.rename(columns={"reqs": "users"}), [key], ["users"]
    result = result.join(fractions(data, requests), on="day", how="inner")
    result[figures] = result[figures].div(result.frac * 10, axis=0).round().astype(int)
    result["frac"] = (result.frac * 100).round().astype(int)
    result["date"] = pd.to_datetime(result.day, unit="D")
    return result.sort_values(["date", *keys])[["date", *keys, *figures, "frac"]]


def poisson_bounds(mean: int) -> tuple[int, int]:
    reach = int(10 * mean**0.5) + 20
    counts = np.arange(max(0, mean - reach), mean + reach)
    log_factorials = lgamma(counts[0] + 1) + np.r_[0, np.log(counts[1:]).cumsum()]
    cumulative = np.exp(counts * np.log(mean) - mean - log_factorials).cumsum()
    low, high = counts[np.searchsorted(cumulative / cumulative[-1], [0.0001, 0.9999])]
    return low, high


def ranges(download: Path) -> Any:
    """Relay users with `lower` and `upper`, from a download that lacks them."""
    users = pd.read_csv(download, parse_dates=["date"], keep_default_na=False)
    users = users[["date", "country", "users"]]
    known = users[~users.country.isin(["", "??"])]
    last = known[known.date == known.date.max()]
    panel = last.sort_values(["users", "country"], ascending=[False, True]).country.head(50)
    earlier = known[known.users > 0].rename(columns={"users": "before"})
    rows = known.merge(earlier.assign(date=earlier.date + pd.Timedelta(days=7)))
    ratios = rows[rows.country.isin(panel)].eval("ratio = users / before")
    daily = ratios.groupby("date").ratio
    spread = daily.transform("quantile", 0.75) - daily.transform("quantile", 0.25)
    usual = ratios[(ratios.ratio - daily.transform("median")).abs() < 4 * spread].groupby("date")
    trend = pd.DataFrame({"mu": usual.ratio.mean(), "sigma": usual.ratio.std(ddof=0)})
    rows = rows.join(trend[(usual.size() >= 8) & (trend.sigma > 0)], on="date", how="inner")
    means = rows.before.unique()
    rows = rows.join(pd.DataFrame(map(poisson_bounds, means), means, ["low", "high"]), on="before")
    margin = 3.719016485455709 * rows.sigma
    rows["lower"] = ((rows.mu - margin) * rows.low).clip(lower=0).astype(int).astype("Int64")
    rows["upper"] = ((rows.mu + margin) * rows.high).astype(int).astype("Int64")
    bounds = rows[["date", "country", "lower", "upper"]]
    return users.merge(bounds, how="left").sort_values(["date", "country"])


if __name__ == "__main__":
    place, what = Path(sys.argv[1]), sys.argv[2]
    (ranges(place) if what == "ranges" else series(place, what)).to_csv(sys.stdout, index=False)
