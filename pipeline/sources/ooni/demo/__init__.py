"""Made-up OONI measurements: today's JSON, and YAML reports as the first probes wrote them."""

from collections.abc import Iterator
from itertools import product

from netstrata.pipeline.demo.archives import Archive, gzipped
from netstrata.pipeline.demo.story import Story
from netstrata.pipeline.sources.ooni.demo.reports import COUNTRIES, report
from netstrata.pipeline.sources.ooni.demo.today import measurements

__all__ = ["COUNTRIES", "archives", "measurements", "report"]

_DAILY = {"tor": 30, "torsf": 20, "web_connectivity": 24}


def archives(story: Story) -> Iterator[Archive]:
    lines = (
        line
        for day, country, test in product(story.probed_days, COUNTRIES, _DAILY)
        for line in measurements(day, country, test, _DAILY[test], story, 3, sites=3, page_bytes=0)
    )
    yield gzipped("ooni.jsonl.gz", lines)
