"""What the charts of Tor's sources have in common."""

from dataclasses import replace

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, days_of, with_zeros
from netstrata.pipeline.analysis.series.feeds import OURS
from netstrata.pipeline.sources.tor.columns import LICENCE

CREDIT = f"Data: {LICENCE}."

_TERMS = {
    "users": "How many are connected at one time, on average over the day. Tor counts no people: "
    "this is a tenth of the day's requests for the list of relays.",
    "relay": "A server of the Tor network. The list of relays is public, so a censor can block "
    "them all. Direct users connect to a relay.",
    "bridge": "A way into Tor that is not publicly listed, for those who cannot reach the relays.",
    "transport": "The disguise of a connection to a bridge, such as obfs4, meek, snowflake or "
    "webtunnel.",
    "<OR>": "Tor's own protocol, with no disguise. <??> is a transport that is not known.",
    "possible range": "Bridges count countries and transports apart, so the users of one "
    "transport in one country are known only within a range. The line is its middle.",
    "statuses": "The lists of running bridges, published twice an hour. With the consensuses, "
    "which list the relays, they tell what share of the network has reported.",
    "Snowflake": "A transport in which volunteers' browsers and servers, the proxies, carry users' "
    "traffic to a few large bridges.",
    "broker": "The server that pairs Snowflake's clients with proxies. A client's request for a "
    "proxy is a poll, and its way to the broker is the rendezvous method.",
    "NAT type": "How freely a proxy or client can be reached through its router.",
    "instance": "One tor process. A large bridge runs several, and each reports by itself.",
    "Tor Metrics": "The Tor Project's statistics service. Its published figures are shown for the "
    "days on which the raw archives are not built.",
}


def terms(*names: str) -> dict[str, str]:
    return {name: _TERMS[name] for name in names}


def estimates(table: pl.DataFrame, keys: list[str], figures: list[str]) -> pl.DataFrame:
    """The rows of a network-wide estimate, scaled up where the lists of what ran are missing.

    A download from Tor Metrics may be of some countries only, so what it omits is no zero.
    """
    table = table.with_columns(source=pl.col("source") if "source" in table else pl.lit(OURS))
    table = table.select("date", *keys, *figures, "source", pl.col("status_hours").fill_null(24))
    ours, theirs = table.filter(source=OURS), table.filter(pl.col("source") != OURS)
    filled = with_zeros(ours, keys, figures, within=[]) if keys else ours
    return pl.concat([filled, theirs], how="diagonal").select(
        "date",
        *keys,
        pl.col(figures) * 24 / pl.col("status_hours"),
        partial=pl.col("status_hours") < 24,
        origin=pl.col("source").replace({"tor-metrics": "Tor Metrics"}),
    )


def credited(chart: Chart) -> Chart:
    """Says whose figures the chart has."""
    theirs = chart.rows.filter(pl.col("origin") != OURS)["date"]
    if len(theirs) == len(chart.rows):
        whose = "as published by Tor Metrics"
    elif len(theirs):
        days = days_of(theirs)
        count = theirs.n_unique()
        which = f"{count} days of {days}" if count <= (days.last - days.first).days else days
        whose = f"as published by Tor Metrics for {which}, and otherwise as estimated by netstrata"
    else:
        whose = "as estimated by netstrata"
    return replace(chart, whose=f"{chart.whose}, {whose}", credit=CREDIT)
