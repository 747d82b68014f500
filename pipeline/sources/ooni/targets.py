"""The targets of a `tor` measurement, counted by kind. No address or name of one is kept."""

from collections import Counter
from typing import Any

from msgspec import UNSET, Raw, Struct

from netstrata.pipeline.core.times import from_text
from netstrata.pipeline.sources.ooni.public import forms
from netstrata.pipeline.sources.ooni.public.allow_list import Fields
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


_NoObject = list[Raw] | str | float | bool | None
Listed = dict[str, Target | _NoObject] | _NoObject  # early probes wrote a list


def bridges(keys: Fields) -> set[str]:
    """Their addresses, for the search for leaks."""
    found = (each for each in _every(keys) if type(each) is Target)
    return {str(each.target_address) for each in found if each.target_protocol == "obfs4"}


def score(keys: Fields) -> float | None:
    """The share of those that ran which failed. None: the measurement is unusable."""
    found = _every(keys)
    failures = [t.failure for t in found if type(t) is Target and t.network_events]
    if len(failures) < len(found) or UNSET in failures:
        return None
    outcomes = [_outcome(each) for each in failures if each is not None]
    ran = len(failures) - outcomes.count(None)
    return outcomes.count(True) / ran if ran else None


def tallies(keys: Fields, time: float) -> list[Tally]:
    """Of a usable measurement."""
    alike = Counter(
        [
            (
                str(each.target_protocol),
                bool(each.target_source or each.target_address == "[scrubbed]"),
                each.failure is not None and _outcome(each.failure),
            )
            for each in _every(keys)
        ]
    )
    counts: dict[tuple[str, str], list[int]] = {}
    for (protocol, is_private, has_failed), count in alike.items():
        if has_failed is not None:
            counts.setdefault(_kind(protocol, is_private, time), [0, 0])[has_failed] += count
    return [(*kind, reached, failed) for kind, (reached, failed) in sorted(counts.items())]


def _every(keys: Fields) -> list[Any]:
    return list(listed.values()) if type(listed := keys.get("targets")) is dict else []


def _outcome(failure: Any) -> bool | None:
    """Whether a target failed. None: it did not run."""
    return None if forms.truth(failure) is False else forms.has_failed(failure)


def _kind(protocol: str, is_private: bool, time: float) -> tuple[str, str]:
    if protocol in _AUTHORITIES:
        return "directory_authority", _AUTHORITIES[protocol]
    if protocol not in TRANSPORTS and protocol != "or_port":
        protocol = "other"
    if is_private:
        return "private_bridge", protocol
    is_unclear = protocol == "other" or (protocol == "or_port" and time < _OWN_PROTOCOL_FROM)
    return "other" if is_unclear else "default_bridge", protocol
