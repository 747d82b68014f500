"""Made-up measurements in today's JSON. A block spares one small network of each country."""

import base64
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import msgspec

from netstrata.pipeline.core.times import DAY, from_text, to_text
from netstrata.pipeline.demo.story import DIRECT, UNEVENTFUL, Story
from netstrata.pipeline.sources.ooni.demo.reports import COUNTRIES, page

_SHARES = (10, 8, 1)  # of a country's networks
_TIMEOUT = "generic_timeout_error"

Fails = Callable[[str], bool]  # whether a try at a transport does


def measurements(
    day: str,
    country: str,
    test: str,
    count: int,
    story: Story = UNEVENTFUL,
    targets: int = 35,
    sites: int = 1000,
    page_bytes: int = 30_000,
    seed: int = 0,
) -> Iterator[bytes]:
    """JSON lines. With 35 targets, one of `tor` has the 50 kB of a real one."""
    random, midnight = Random(f"{day} {country} {test} {seed}"), from_text(f"{day} 00:00:00")
    first = 64496 + len(_SHARES) * (COUNTRIES.index(country) if country in COUNTRIES else 0)
    report_size = 1 + count // 25 if test == "web_connectivity" else 1  # it goes through a list
    for number in range(count):
        if not number % report_size:
            start = midnight + random.randrange(DAY - report_size)
            [network] = random.choices(range(len(_SHARES)), _SHARES)
            report_id = f"{test}_{country}_{base64.b32encode(random.randbytes(10)).decode()}"

        def fails(transport: str, is_spared: bool = network == len(_SHARES) - 1) -> bool:
            is_blocked = story.demand(country.lower(), transport, midnight + DAY) < 0.5
            return random.random() < (0.95 if is_blocked and not is_spared else 0.04)

        url = None
        if test == "web_connectivity":
            site = random.randrange(sites)
            url = f"https://{f'site{site}' if site else 'tor'}.example/"
            results = _website(url, fails("" if site else DIRECT), network, random, page_bytes)
        elif test == "tor":
            results = {"targets": dict(_target(n, fails, random) for n in range(targets))}
        else:
            results = _bootstrap(fails("snowflake" if test == "torsf" else DIRECT))
        fields = {
            "data_format_version": "0.2.0",
            "input": url,
            "measurement_start_time": to_text(start + number % report_size),
            "probe_asn": f"AS{first + network}",
            "probe_cc": country,
            "probe_ip": "127.0.0.1",
            "report_id": report_id,
            "software_name": "made-up",
            "software_version": "1.0",
            "test_keys": results,
            "test_name": test,
            "test_runtime": random.uniform(1, 200),
            "test_start_time": to_text(start),
            "test_version": "0.4.0",
        }
        yield msgspec.json.encode(fields) + b"\n"


def _bootstrap(is_blocked: bool) -> dict[str, Any]:
    progress = 10 if is_blocked else 100
    return {
        "failure": _TIMEOUT if is_blocked else None,
        "success": not is_blocked,
        "tor_logs": [f"[notice] Bootstrapped {n}%" for n in range(0, progress + 1, 5)],
        "tor_progress": progress,
    }


def _target(number: int, fails: Fails, random: Random) -> tuple[str, dict[str, Any]]:
    address = f"192.0.2.{number + 1}:443"
    protocol = ("or_port_dirauth", "obfs4", "dir_port")[number % 3]
    failure = _TIMEOUT if fails("obfs4" if protocol == "obfs4" else DIRECT) else None
    has_certificate = not failure and protocol != "obfs4"
    return address, {
        "failure": failure,
        "network_events": _events(address, failure, random, 9),
        "target_address": address,
        "target_protocol": protocol,
        "tls_handshakes": _handshakes(random, 375 * has_certificate),
    }


def _website(url: str, is_blocked: bool, network: int, random: Random, size: int) -> dict[str, Any]:
    """One network blocks by DNS, and the others by resetting connections."""
    blocking = is_blocked and ("http-failure" if network else "dns")
    failure = "connection_reset" if blocking == "http-failure" else None
    results: dict[str, Any] = {
        "accessible": not is_blocked,
        "blocking": blocking,
        "control_failure": None,
        "dns_consistency": "inconsistent" if blocking == "dns" else "consistent",
        "dns_experiment_failure": "dns_nxdomain_error" if blocking == "dns" else None,
        "http_experiment_failure": failure,
    }
    if size:
        headers = {f"X-Header-{n}": random.randbytes(12).hex() for n in range(15)}
        response = {
            "body": "" if is_blocked else page(random, size),
            "code": 200,
            "headers": headers,
            "headers_list": list(headers.items()),
        }
        results["network_events"] = _events("192.0.2.80:443", failure, random, 30)
        results["requests"] = [{"failure": failure, "request": {"url": url}, "response": response}]
        results["tls_handshakes"] = _handshakes(random, 3000)
    return results


def _events(address: str, failure: str | None, random: Random, most: int) -> list[dict[str, Any]]:
    return [
        {
            "address": address,
            "failure": failure,
            "num_bytes": random.randrange(1500),
            "operation": random.choice(("read", "write")),
            "proto": "tcp",
            "t": round(random.random(), 9),
        }
        for _ in range(1 if failure else most)
    ]


def _handshakes(random: Random, size: int) -> list[dict[str, Any]]:
    certificate = base64.b64encode(random.randbytes(size)).decode()
    return [{"peer_certificates": [{"data": certificate, "format": "base64"}]}]
