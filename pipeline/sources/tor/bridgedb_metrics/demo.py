"""Made-up counts of requests for bridges."""

from collections.abc import Iterator
from itertools import product
from math import ceil
from random import Random

from netstrata.pipeline.core.times import DAY, month_start, next_month, to_text
from netstrata.pipeline.demo.archives import Archive, monthly_tars
from netstrata.pipeline.demo.story import UNEVENTFUL, Story
from netstrata.pipeline.demo.world import COUNTRIES, weight

_REQUESTS = {  # a day, from all countries
    ("moat", "obfs4"): 9000,
    ("https", "obfs4"): 4000,
    ("https", "vanilla"): 1200,
}
_OUTCOMES = {"success": 0.6, "fail": 0.4}


def days(month: str, story: Story = UNEVENTFUL) -> Iterator[tuple[str, bytes]]:
    """One archive member for each day of the month."""
    for midnight in range(month_start(month), month_start(next_month(month)), DAY):
        end = midnight + 22 * 3600 + 1295
        name = to_text(end).replace(" ", "-").replace(":", "-")
        yield f"bridgedb-metrics-{month}/{name[8:10]}/{name}-bridgedb-metrics", _day(end, story)


def _day(end: int, story: Story) -> bytes:
    random = Random(end)
    counts = {"https.obfs4.zz.fail": 30_000.0, "email.obfs4.gmail.success": 400}
    for (way, transport), country, outcome in product(_REQUESTS, COUNTRIES[:20], _OUTCOMES):
        usual = _REQUESTS[way, transport] * weight(country) * _OUTCOMES[outcome]
        demand = story.demand(country, transport, end)
        counts[f"{way}.{transport}.{country}.{outcome}"] = usual * demand
    lines = [
        f"bridgedb-metrics-end {to_text(end)} (86400 s)",
        "bridgedb-metrics-version 2",
        *(
            f"bridgedb-metric-count {key}.none {10 * ceil(count * random.uniform(0.9, 1.1) / 10)}"
            for key, count in counts.items()
        ),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def archives(story: Story) -> Iterator[Archive]:
    return monthly_tars("bridgedb-metrics", story, lambda month: days(month, story))
