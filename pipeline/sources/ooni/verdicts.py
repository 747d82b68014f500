"""OONI's own verdict on a measurement of Tor."""

from typing import Any

from msgspec import UNSET, Raw, Struct

TESTS = ("tor", "torsf", "vanilla_tor")

_ANOMALY_ABOVE = 0.5
_BOOTSTRAPPED = ("Bootstrapped 100%: Done", "Bootstrapped 100% (done): Done")
_NoObject = list[Raw] | str | float | bool | None


class Target(Struct, gc=False):
    failure: Any = UNSET
    network_events: Raw = Raw()
    target_address: Any = None
    target_protocol: Any = None


class Results(Struct, gc=False, kw_only=True):
    """The few of a test's results that are stored or judged. The rest is never decoded."""

    success: Any = None
    failure: Any = None
    error: Any = None
    connection: Any = None
    experiment_failure: Any = None
    control_failure: Any = None
    body_length_match: Any = None
    headers_match: Any = None
    transport_name: Any = None
    bridge_address: Any = None
    tor_progress: Any = None
    tor_log: Any = None
    tor_logs: Any = None
    targets: dict[str, Target | _NoObject] | _NoObject = None  # early probes wrote a list

    def tor_targets(self) -> list[Target]:
        found = list(self.targets.values()) if isinstance(self.targets, dict) else []
        targets = [each for each in found if isinstance(each, Target)]
        return targets if len(targets) == len(found) else []


def judge(
    header: dict[str, Any], results: Results, targets: list[Target]
) -> tuple[str | None, float | None]:
    """The verdict, and the blocking score of a usable measurement."""
    match header["test_name"]:
        case "tor":
            score = _tor(targets)
        case "torsf":
            is_android = str(header["software_name"]).startswith("ooniprobe-android")
            is_faulty = is_android and header["software_version"] == "3.8.3"
            score = None if is_faulty else float(bool(results.failure))
        case "vanilla_tor":
            score = _vanilla_tor(results)
        case _:
            return None, None
    return "failure" if score is None else "anomaly" if score > _ANOMALY_ABOVE else "ok", score


def _tor(targets: list[Target]) -> float | None:
    if any(target.failure is UNSET or not target.network_events for target in targets):
        return None
    ran = [target.failure for target in targets if target.failure is not False]
    return sum(failure is not None for failure in ran) / len(ran) if ran else None


def _vanilla_tor(results: Results) -> float | None:
    if not (log := results.tor_logs or results.tor_log):
        return None
    progress = results.tor_progress if isinstance(results.tor_progress, int | float) else 0
    if progress >= 100 or any(line in str(log) for line in _BOOTSTRAPPED):
        return 0.0
    return round(1 - 0.004 * max(0, progress), 6)
