"""Made-up Snowflake broker statistics."""

from collections.abc import Iterator
from random import Random

from netstrata.pipeline.core.times import DAY, from_text, month_start, next_month, to_text
from netstrata.pipeline.demo.archives import Archive, monthly_tars
from netstrata.pipeline.demo.story import UNEVENTFUL, Story
from netstrata.pipeline.demo.world import COUNTRIES, weight


def windows(month: str, seed: int = 0, story: Story = UNEVENTFUL) -> Iterator[tuple[str, bytes]]:
    """One archive member for each day of the month."""
    for midnight in range(month_start(month), month_start(next_month(month)), DAY):
        end = to_text(midnight + 15 * 3600 + 754)
        name = f"snowflakes-{month}/{end[8:10]}/{end.replace(' ', '-').replace(':', '-')}"
        yield f"{name}-snowflake-stats", _window(end, Random(f"{seed} {end}"), story).encode()


def _window(end: str, random: Random, story: Story) -> str:
    def about(count: float, unit: int = 1) -> int:
        return round(count * random.uniform(0.9, 1.1) / unit) * unit

    def by_country(counts: dict[str, int]) -> str:
        return ",".join(f"{code.upper()}={count}" for code, count in counts.items() if count)

    proxies = {code: about(90_000 * weight(code)) for code in COUNTRIES}
    total = sum(proxies.values())
    denied = about(40_000, 8), about(200, 8)
    lines = [
        "@type snowflake-stats 1.0",
        f"snowflake-stats-end {end} (86400 s)",
        f"snowflake-ips {by_country(proxies)}",
        f"snowflake-ips-total {total}",
        f"snowflake-ips-standalone {about(total * 0.04)}",
        f"snowflake-ips-badge {about(total * 0.01)}",
        f"snowflake-ips-webext {about(total * 0.62)}",
        f"snowflake-ips-iptproxy {about(total * 0.2)}",
        f"snowflake-idle-count {about(9_000_000, 8)}",
        f"client-denied-count {sum(denied)}",
        f"client-restricted-denied-count {denied[0]}",
        f"client-unrestricted-denied-count {denied[1]}",
        f"client-snowflake-match-count {about(900_000, 8)}",
    ]
    demand = {code: story.demand(code, "snowflake", from_text(end)) for code in COUNTRIES}
    for method, count in (("http", 800_000), ("ampcache", 140_000)):
        polls = {code: about(count * weight(code) * demand[code], 8) for code in COUNTRIES}
        lines.append(f"client-{method}-count {sum(polls.values())}")
        lines.append(f"client-{method}-ips {by_country(polls)}")
    for nat_type, share in (("restricted", 0.6), ("unrestricted", 0.05), ("unknown", 0.25)):
        lines.append(f"snowflake-ips-nat-{nat_type} {about(total * share)}")
    return "\n".join(lines) + "\n"


def archives(story: Story) -> Iterator[Archive]:
    return monthly_tars("snowflakes", story, lambda month: windows(month, story=story))
