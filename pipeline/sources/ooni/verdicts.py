"""OONI's own verdict on a measurement, by the rules of the fastpath in ooni/backend.

A rule gives a blocking score, or None for a measurement that is unusable.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from netstrata.pipeline.core.times import DAY, from_text
from netstrata.pipeline.sources.ooni import names, targets
from netstrata.pipeline.sources.ooni.documents import only
from netstrata.pipeline.sources.ooni.public import forms, vocabulary
from netstrata.pipeline.sources.ooni.public.allow_list import ENTRY, Fields
from netstrata.pipeline.sources.ooni.public.forms import has_failed, truth

YEAR = 365 * DAY

_ANOMALY_ABOVE = 0.5
_BOOTSTRAPPED = ("Bootstrapped 100%: Done", "Bootstrapped 100% (done): Done")
_FACEBOOK_CORE = [
    f"facebook_{host}_{check}"
    for host in ("b_api", "b_graph", "edge", "star")
    for check in ("dns_consistent", "reachable")
] + ["facebook_stun_dns_consistent"]
_FACEBOOK = _FACEBOOK_CORE + [
    f"facebook_{host}_cdn_{check}"
    for host in ("external", "scontent")
    for check in ("dns_consistent", "reachable")
]
_TELEGRAM_WEB = ("https://web.telegram.org/", "http://web.telegram.org/")
_WHATSAPP = ("https://web.whatsapp.com/", "https://v.whatsapp.net/v2/register")

# The few of `test_keys` that are stored or judged. The rest is never decoded, and the long lists
# only by the rules that need them.
Keys = only(
    {
        **dict.fromkeys([*ENTRY, *_FACEBOOK], Any),
        **dict.fromkeys(["bridge_address", "failed_operation", "tor_log", "tor_logs"], Any),
        **dict.fromkeys(["requests", "queries", "tcp_connect"], msgspec.Raw),
        "targets": targets.Listed,
    }
)


def verdict_of(test: str | None, score: float | None) -> str | None:
    if test not in RULES:
        return None
    return "failure" if score is None else "anomaly" if score > _ANOMALY_ABOVE else "ok"


def judge(header: Fields, measurement: Fields, keys: Fields) -> Fields:
    """`header` is public, and `measurement` has the fields outside `test_keys` as they came."""
    if not (rule := RULES.get(header["test_name"])):
        return {}
    score = rule(keys, measurement)
    verdict = verdict_of(header["test_name"], score) if is_counted(header) else None
    return {"verdict": verdict, "blocking_score": score}


def is_counted(header: Fields) -> bool:
    """OONI leaves out probes that withhold their network or their country."""
    return bool(header["probe_asn"] != "AS0" and header["probe_cc"] != "ZZ")


def has_wrong_clock(start: float, uploaded: float) -> bool:
    return not -3600 <= uploaded - start <= YEAR


def _items(keys: Fields, name: str) -> list[Fields]:
    value = keys.get(name)
    value = msgspec.json.decode(value) if isinstance(value, msgspec.Raw) else value
    return [each if type(each) is dict else {} for each in value] if type(value) is list else []


def _inner(fields: Fields, outer: str, name: str) -> Any:
    return fields[outer].get(name) if type(fields.get(outer)) is dict else None


def _has_unknown_failure(keys: Fields) -> bool:
    return any(
        type(value) is str and value.startswith(vocabulary.UNKNOWN_FAILURE)
        for name, value in keys.items()
        if name.endswith("_failure")
    )


def _connections(keys: Fields) -> list[bool]:
    found = (truth(_inner(each, "status", "success")) for each in _items(keys, "tcp_connect"))
    return [each for each in found if each is not None]


def _failed_share(successes: list[bool]) -> float:
    return successes.count(False) / len(successes) if successes else 0.5


def _failure(keys: Fields, _: Fields) -> float | None:
    return float(has_failed(keys.get("failure")))


def _torsf(keys: Fields, measurement: Fields) -> float | None:
    is_android = str(measurement.get("software_name")).startswith("ooniprobe-android")
    is_faulty = is_android and measurement.get("software_version") == "3.8.3"
    return None if is_faulty else _failure(keys, measurement)


def _vanilla_tor(keys: Fields, _: Fields) -> float | None:
    if (log := keys.get("tor_logs") or keys.get("tor_log")) is None:
        return None
    progress = forms.number(keys.get("tor_progress")) or 0
    if progress >= 100 or any(line in str(log) for line in _BOOTSTRAPPED):
        return 0.0
    return round(1 - 0.004 * max(0, progress), 6)


def _psiphon(keys: Fields, measurement: Fields) -> float | None:
    if "resolver_ip" not in measurement:
        return None
    if has_failed(keys.get("failure")):
        return 1.0
    return 0.0 if forms.number(keys.get("bootstrap_time")) else None


def _openvpn(keys: Fields, _: Fields) -> float | None:
    success = truth(keys.get("success"))
    return None if success is None else float(not success)


def _meek(keys: Fields, _: Fields) -> float | None:
    if not (requests := _items(keys, "requests")):
        return None
    score = 0.0
    for each in requests:
        if forms.number(_inner(each, "response", "code")) != 200:
            return 1.0
        # The header may be in a map, or in a list of names and their values.
        if not re.search(r"'Server'[:,] \[?'ECAcc ", str(_inner(each, "response", "headers"))):
            score += 0.5
    return score


def _web_connectivity(keys: Fields, _: Fields) -> float | None:
    blocking, title = ENTRY["blocking"](keys.get("blocking")), keys.get("title_match")
    is_unusable = (
        blocking in (None, True)
        or (truth(title) is None and not forms.is_nothing(title))
        or forms.is_nothing(keys.get("accessible", False))
        or _has_unknown_failure(keys)
    )
    return None if is_unusable else float(bool(blocking))


def _telegram(keys: Fields, _: Fields) -> float | None:
    requests = [(_inner(each, "request", "url"), each) for each in _items(keys, "requests")]
    if any(url is None for url, _each in requests):
        return None
    http = [
        not has_failed(each.get("failure")) for url, each in requests if url not in _TELEGRAM_WEB
    ]
    is_web_blocked = keys.get("telegram_web_status") == "blocked"
    return float(_failed_share(_connections(keys)) + _failed_share(http) + is_web_blocked)


def _whatsapp(keys: Fields, _: Fields) -> float | None:
    last = {str(_inner(each, "request", "url")): each for each in _items(keys, "requests")}
    if _has_unknown_failure(keys) or not last.keys() >= set(_WHATSAPP):
        return None
    web, registration = (last[url] for url in _WHATSAPP)
    if has_failed(web.get("failure", True)) or has_failed(registration.get("failure")):
        return 1.0
    return float(not any(reached)) if (reached := _connections(keys)) else None


def _facebook_messenger(keys: Fields, _: Fields) -> float | None:
    dns, tcp = (truth(keys.get(f"facebook_{kind}_blocking")) for kind in ("dns", "tcp"))
    if dns and tcp is False and all(truth(keys.get(name)) for name in _FACEBOOK_CORE):
        return 0.0  # some probes claimed a block by DNS though all went well
    faults = sum(truth(keys.get(name)) is False for name in _FACEBOOK)
    return 0.5 * (faults + bool(dns) + bool(tcp))


def _signal(keys: Fields, measurement: Fields) -> float | None:
    test = _version(measurement.get("test_version"))
    engine = _version(_inner(measurement, "annotations", "engine_version"))
    start = names.seconds(measurement.get("measurement_start_time")) or 0
    # Signal changed its servers on these days, and older probes then saw a block everywhere.
    outdated_from = {
        "2022-10-19": test < _version("0.2.2"),
        "2023-05-02": engine < _version("3.17.2"),
        "2023-11-07": test <= _version("0.2.3"),
    }
    is_unusable = (
        any(has_failed(keys.get(name, True)) for name in ("failed_operation", "failure"))
        or test == _version("0.2.4")
        or any(old and start >= from_text(f"{day} 00:00:00") for day, old in outdated_from.items())
    )
    status = str(keys.get("signal_backend_status"))
    return None if is_unusable else {"ok": 0.0, "blocked": 1.0}.get(status)


def _version(value: Any) -> tuple[int, ...]:
    """In order, with a prerelease before its release."""
    match = re.match(r"v?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(-?)", str(value))
    return (*map(int, match.groups()[:3]), not match[4]) if match else ()


RULES: dict[str | None, Callable[[Fields, Fields], float | None]] = {
    "facebook_messenger": _facebook_messenger,
    "meek_fronted_requests_test": _meek,
    "openvpn": _openvpn,
    "psiphon": _psiphon,
    "signal": _signal,
    "stunreachability": _failure,
    "telegram": _telegram,
    "tor": lambda keys, _: targets.score(keys),
    "torsf": _torsf,
    "vanilla_tor": _vanilla_tor,
    "web_connectivity": _web_connectivity,
    "whatsapp": _whatsapp,
}
