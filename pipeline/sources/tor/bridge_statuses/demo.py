"""Made-up statuses of the bridges that `descriptors` makes, two an hour."""

from base64 import b64encode
from collections.abc import Iterator
from random import Random

from netstrata.pipeline.core.times import month_start, next_month, to_text
from netstrata.pipeline.demo.archives import Archive, monthly_tars
from netstrata.pipeline.demo.story import Story
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import population

_AUTHORITY = "A0" * 20
_CHANGES = 0.15  # the share of entries that differ from one real status to the next
_DOWN = 0.05


def statuses(
    month: str, bridges: int, instances: int = 12, seed: int = 0
) -> Iterator[tuple[str, bytes]]:
    random = Random(f"{seed} {month}")
    nicknames = {each[1]: each[0] for each in population(bridges, instances, seed)}
    for number in range(bridges // 4):  # some bridges run and publish no statistics
        nicknames[Random(f"{seed} mute {number}").randbytes(20).hex().upper()] = f"mute{number}"
    entries = dict.fromkeys(sorted(nicknames), "")
    for now in range(month_start(month) + 822, month_start(next_month(month)), 1800):
        for fingerprint, entry in entries.items():
            if not entry or random.random() < _CHANGES:
                entries[fingerprint] = _entry(nicknames[fingerprint], fingerprint, now, random)
        published = to_text(now)
        stamp = published.replace("-", "").replace(":", "").replace(" ", "-")
        text = (
            f"@type bridge-network-status 1.2\npublished {published}\n"
            "flag-thresholds stable-uptime=1102074 fast-speed=54000 enough-mtbf=1\n"
            f"fingerprint {_AUTHORITY}\n{''.join(entries.values())}"
        )
        yield f"bridge-statuses-{month}/{published[8:10]}/{stamp}-{_AUTHORITY}", text.encode()


def _entry(nickname: str, fingerprint: str, now: int, random: Random) -> str:
    identity = bytes.fromhex(fingerprint)
    digests = " ".join(b64encode(each).decode()[:27] for each in (identity, random.randbytes(20)))
    address = ".".join(map(str, [10, *identity[:3]]))
    flags = "Fast" if random.random() < _DOWN else "Fast HSDir Running Stable"
    return (
        f"r {nickname} {digests} {to_text(now - random.randrange(1800))} {address} "
        f"{49152 + 60 * identity[3]} 0\ns {flags} V2Dir Valid\n"
        f"w Bandwidth={random.randrange(4000)}\np reject 1-65535\n"
    )


def archives(story: Story) -> Iterator[Archive]:
    return monthly_tars(
        "bridge-statuses", story, lambda month: statuses(month, bridges=16, instances=2)
    )
