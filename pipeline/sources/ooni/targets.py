"""The targets of a `tor` measurement, counted by kind. No address or name of one is kept."""

from typing import Any

from msgspec import UNSET, Raw, Struct

from netstrata.pipeline.core.times import from_text
from netstrata.pipeline.sources.ooni.public.allow_list import Fields
from netstrata.pipeline.sources.ooni.public.forms import has_failed, truth
from netstrata.pipeline.sources.ooni.public.vocabulary import TRANSPORTS

Tally = tuple[str, str, int, int]  # kind, protocol, reached, failed

_AUTHORITIES = {"dir_port": "dir_port", "or_port_dirauth": "or_port"}
_OWN_PROTOCOL_FROM = from_text("2020-01-27 00:00:00")  # before, an authority had `or_port` too


class Target(Struct, gc=False):
    failure: Any = UNSET
    network_events: Raw = Raw()
    target_address: Any = None
    target_protocol: Any = None
    target_source: Any = None  # where a private bridge came from

    @property
    def is_private(self) -> bool:
        return bool(self.target_source) or self.target_address == "[scrubbed]"


_NoObject = list[Raw] | str | float | bool | None
Listed = dict[str, Target | _NoObject] | _NoObject  # early probes wrote a list


def every(keys: Fields) -> list[Any]:
    return list(listed.values()) if type(listed := keys.get("targets")) is dict else []


def ran(keys: Fields) -> list[Target]:
    """None of a measurement that is unusable."""
    found = every(keys)
    for each in found:
        if type(each) is not Target or each.failure is UNSET or not each.network_events:
            return []
    return [each for each in found if each.failure is None or truth(each.failure) is not False]


def tallies(keys: Fields, time: float) -> list[Tally]:
    counts: dict[tuple[str, str], list[int]] = {}
    for target in ran(keys):
        counts.setdefault(_kind(target, time), [0, 0])[has_failed(target.failure)] += 1
    return [(*kind, reached, failed) for kind, (reached, failed) in sorted(counts.items())]


def _kind(target: Target, time: float) -> tuple[str, str]:
    protocol = str(target.target_protocol)
    if protocol in _AUTHORITIES:
        return "directory_authority", _AUTHORITIES[protocol]
    if protocol not in TRANSPORTS and protocol != "or_port":
        protocol = "other"
    if target.is_private:
        return "private_bridge", protocol
    is_unclear = protocol == "other" or (protocol == "or_port" and time < _OWN_PROTOCOL_FROM)
    return "other" if is_unclear else "default_bridge", protocol
