"""Made-up relay descriptors with the habits of real ones.

A relay publishes about twice a day. A third keep no statistics, and guards see most requests.
"""

from base64 import b64encode
from collections.abc import Iterator
from random import Random

from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.demo.archives import Archive, monthly_tars
from netstrata.pipeline.demo.story import DIRECT, UNEVENTFUL, Story
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import MadeUpBridge, by_digest

DEMO_RELAYS = 12
_DEMO_BUSYNESS = 600  # so that the demo's few relays serve as many as the real thousands


def descriptors(
    month: str, relays: int, seed: int = 0, story: Story = UNEVENTFUL, busyness: float = 1
) -> Iterator[tuple[str, bytes]]:
    """A month's archive members in CollecTor's order, which is by digest."""
    made_up = (
        _Relay(nickname, fingerprint, requests * busyness, seed, story)
        for nickname, fingerprint, requests in population(relays, seed)
    )
    return by_digest("extra-infos", month, made_up)


def population(relays: int, seed: int) -> list[tuple[str, str, float]]:
    """Each relay's nickname, fingerprint and requests a day."""
    random = Random(f"relays {seed}")
    usual = (0, 20, 4000)  # for one with no statistics, a middle relay and a guard
    return [
        (
            f"maderelay{number}",
            random.randbytes(20).hex().upper(),
            usual[number % 3] * random.lognormvariate(0, 0.8),
        )
        for number in range(relays)
    ]


def signature(random: Random, size: int = 128, kind: str = "SIGNATURE") -> str:
    text = b64encode(random.randbytes(size)).decode()
    lines = "\n".join(text[at : at + 64] for at in range(0, len(text), 64))
    return f"-----BEGIN {kind}-----\n{lines}\n-----END {kind}-----\n"


class _Relay(MadeUpBridge):
    hours_apart = (6, 18)

    def __init__(
        self, nickname: str, fingerprint: str, requests: float, seed: int, story: Story
    ) -> None:
        super().__init__(nickname, fingerprint, DIRECT, requests, DAY, seed, story)
        certificate = signature(self.dice("certificate"), 140, "ED25519 CERT")
        self.head = f"@type extra-info 1.0\nextra-info {self.name}\nidentity-ed25519\n{certificate}"
        self.offer = ""

    def tail(self, random: Random, digest: str) -> str:
        short = b64encode(random.randbytes(64)).decode().rstrip("=")
        return f"router-sig-ed25519 {short}\nrouter-signature\n{signature(random)}"

    def statistics(self, end: int) -> str:
        return super().statistics(end).partition("bridge-stats-end")[0] if self.requests else ""


def archives(story: Story) -> Iterator[Archive]:
    return monthly_tars(
        "extra-infos",
        story,
        lambda month: descriptors(month, DEMO_RELAYS, story=story, busyness=_DEMO_BUSYNESS),
    )
