"""Made-up consensuses of the made-up relays, one an hour."""

from base64 import b64encode
from collections.abc import Iterator
from random import Random

from netstrata.pipeline.core.times import month_start, next_month, to_text
from netstrata.pipeline.demo.archives import Archive, monthly_tars
from netstrata.pipeline.demo.story import Story
from netstrata.pipeline.sources.tor.relay_extra_infos.demo import DEMO_RELAYS, population, signature

# The share of relays that, from one real consensus to the next, have a new descriptor, have a new
# bandwidth, and are left out.
_REPUBLISHED, _REMEASURED, _DOWN = 0.08, 0.3, 0.01
_PROTOCOLS = (
    "Cons=1-2 Desc=1-2 DirCache=2 FlowCtrl=1-2 HSDir=2 HSIntro=4-5 HSRend=1-2 Link=1-5 "
    "LinkAuth=1,3 Microdesc=1-2 Padding=2 Relay=1-4"
)


def consensuses(month: str, relays: int, seed: int = 0) -> Iterator[tuple[str, bytes]]:
    random = Random(f"{seed} {month}")
    everyone = sorted(population(relays, seed), key=lambda relay: relay[1])
    heads, tails = [""] * relays, [""] * relays
    for now in range(month_start(month), month_start(next_month(month)), 3600):
        entries: list[str] = []
        for number, relay in enumerate(everyone):
            if not heads[number] or random.random() < _REPUBLISHED:
                heads[number] = _entry(*relay, to_text(now - random.randrange(3600)), random)
            if not tails[number] or random.random() < _REMEASURED:
                tails[number] = f"w Bandwidth={random.randrange(900) * 10}\np reject 1-65535\n"
            if random.random() >= _DOWN:
                entries += heads[number], tails[number]
        text = f"""\
@type network-status-consensus-3 1.0
network-status-version 3
vote-status consensus
valid-after {to_text(now)}
fresh-until {to_text(now + 3600)}
valid-until {to_text(now + 3 * 3600)}
known-flags Exit Fast Guard HSDir Running Stable V2Dir Valid
{"".join(entries)}directory-footer
directory-signature {"A0" * 20} {"B0" * 20}
{signature(random, 256)}"""
        stamp = to_text(now).replace(" ", "-").replace(":", "-")
        yield f"consensuses-{month}/{stamp[8:10]}/{stamp}-consensus", text.encode()


def _entry(nickname: str, fingerprint: str, requests: float, time: str, random: Random) -> str:
    identity = bytes.fromhex(fingerprint)
    digests = " ".join(b64encode(each).decode()[:27] for each in (identity, random.randbytes(20)))
    address = f"198.{18 + identity[0] % 2}.{identity[1]}.{identity[2]}"  # reserved for tests
    second = f"a [2001:db8::{fingerprint[:4].lower()}]:9001\n" * (identity[3] < 100)
    flags = ["Exit"] * (identity[4] < 50) + ["Fast"] + ["Guard", "HSDir"] * (requests > 500)
    return (
        f"r {nickname} {digests} {time} {address} 9001 0\n{second}"
        f"s {' '.join(flags)} Running Stable V2Dir Valid\nv Tor 0.4.7.{identity[5] % 11}\n"
        f"pr {_PROTOCOLS}\n"
    )


def archives(story: Story) -> Iterator[Archive]:
    return monthly_tars("consensuses", story, lambda month: consensuses(month, DEMO_RELAYS))
