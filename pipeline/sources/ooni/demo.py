"""Made-up OONI measurements: today's JSON, and YAML reports as the first probes wrote them."""

import base64
from collections.abc import Iterator
from functools import cache
from itertools import product
from random import Random
from typing import Any

import msgspec
import yaml

from netstrata.pipeline.core.times import DAY, from_text, to_text
from netstrata.pipeline.demo.archives import Archive, gzipped
from netstrata.pipeline.demo.story import UNEVENTFUL, Story

COUNTRIES = ("CN", "DE", "IR", "RU", "US")
_TRANSPORTS = {"tor": "obfs4", "torsf": "snowflake"}


def measurements(
    day: str, country: str, test: str, count: int, story: Story = UNEVENTFUL, targets: int = 35
) -> Iterator[bytes]:
    """JSON lines. With 35 targets, one of `tor` has the 50 kB of a real one."""
    random, midnight = Random(f"{day} {country} {test}"), from_text(f"{day} 00:00:00")
    demand = story.demand(country.lower(), _TRANSPORTS.get(test, "<OR>"), midnight + DAY)
    for _ in range(count):
        time = to_text(midnight + random.randrange(DAY))
        is_blocked = random.random() < (0.9 if demand < 0.5 else 0.05)
        failure = "generic_timeout_error" if is_blocked else None
        results: dict[str, Any] = (
            {"targets": dict(_target(n, failure, random) for n in range(targets))}
            if test == "tor"
            else {
                "failure": failure,
                "success": not is_blocked,
                "tor_logs": [
                    f"[notice] Bootstrapped {n}%" for n in range(0, 11 if failure else 101, 5)
                ],
                "tor_progress": 10 if is_blocked else 100,
            }
        )
        fields = {
            "data_format_version": "0.2.0",
            "input": None,
            "measurement_start_time": time,
            "probe_asn": f"AS{random.randrange(64496, 64512)}",
            "probe_cc": country,
            "probe_ip": "127.0.0.1",
            "report_id": f"{test}_{country}_{base64.b32encode(random.randbytes(10)).decode()}",
            "software_name": "made-up",
            "software_version": "1.0",
            "test_keys": results,
            "test_name": test,
            "test_runtime": random.uniform(1, 200),
            "test_start_time": time,
            "test_version": "0.4.0",
        }
        yield msgspec.json.encode(fields) + b"\n"


def _target(number: int, failure: str | None, random: Random) -> tuple[str, dict[str, Any]]:
    address = f"192.0.2.{number + 1}:443"
    events = [
        {
            "address": address,
            "failure": failure,
            "num_bytes": random.randrange(1500),
            "operation": random.choice(("read", "write")),
            "proto": "tcp",
            "t": round(random.random(), 9),
        }
        for _ in range(1 if failure else 9)
    ]
    certificate = base64.b64encode(random.randbytes(0 if failure or number % 2 else 500)).decode()
    return address, {
        "failure": failure,
        "network_events": events,
        "target_address": address,
        "target_protocol": "obfs4" if number % 2 else "or_port",
        "tls_handshakes": [{"peer_certificates": [{"data": certificate, "format": "base64"}]}],
    }


def report(day: str, number: int, entries: int, page_bytes: int = 30_000) -> Iterator[bytes]:
    """Mostly of `http_requests`, which fetched each page directly and through Tor."""
    random = Random(f"{day} {number}")
    start = from_text(f"{day} 00:00:00") + random.randrange(DAY // 2)
    test = "bridge_reachability" if number % 4 == 3 else "http_requests"
    yield _document(
        {
            "options": ["-f", "inputs.txt"],
            "probe_asn": f"AS{64496 + number % 16}",
            "probe_cc": random.choice(COUNTRIES),
            "probe_city": "Exampleton" if number % 10 == 5 else None,
            "probe_ip": f"203.0.113.{number % 250 + 1}" if number % 5 == 0 else "127.0.0.1",
            "software_name": "made-up",
            "software_version": "1.3.1",
            "start_time": float(start),
            "test_name": test,
            "test_version": "0.2.4",
        }
    )
    for position in range(entries):
        entry = _pages(random, page_bytes) if test == "http_requests" else _bridge(random)
        yield _document(entry | {"test_start_time": float(start + position)})


def _bridge(random: Random) -> dict[str, Any]:
    address, is_reached = f"198.51.100.{random.randrange(1, 255)}:443", random.random() < 0.8
    return {
        "bridge_address": address,
        "input": f"obfs3 {address} {Random(address).randbytes(20).hex().upper()}",
        "success": is_reached,
        "tor_log": f"[notice] Learned a fingerprint for bridge {address}.\n" * 10,
        "tor_progress": 100 if is_reached else 10,
        "transport_name": "obfs3",
    }


def _pages(random: Random, page_bytes: int) -> dict[str, Any]:
    url, text = f"http://site{random.randrange(1000)}.example/", _web()[random.random() < 0.3]
    start = random.randrange(len(text) // 2)
    page = text[start : start + int(random.expovariate(1 / page_bytes))]
    headers = ("Content-Length", "Content-Type", "Date", "ETag", "Server", "Vary", "Via")
    requests = [
        {
            "request": {
                "body": None,
                "headers": [["User-Agent", ["Mozilla/5.0 (Windows NT 6.1) Firefox/2.0.0.6"]]],
                "method": "GET",
                "tor": {"is_tor": is_tor},
                "url": url,
            },
            "response": {
                "body": page.encode("utf-16") if start % 20 == 0 else page,
                "code": 200,
                "headers": [[name, [random.randbytes(8).hex()]] for name in headers],
            },
        }
        for is_tor in (False, True)
    ]
    return {
        "body_length_match": random.random() < 0.95,
        "body_proportion": random.random(),
        "control_failure": None,
        "experiment_failure": None,
        "headers_diff": set(),
        "headers_match": random.random() < 0.9,
        "input": url,
        "requests": requests,
    }


@cache
def _web() -> tuple[str, str]:
    """Text like HTML: in ASCII, and not."""
    random = Random(0)

    def page(letters: str) -> str:
        words = ["".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(5000)]
        return "".join(
            f'{"  " * random.randrange(6)}<a href="/{random.choice(words)}?id='
            f'{random.randrange(10**5)}&amp;p=2">{" ".join(random.choices(words, k=8))}</a>\n'
            for _ in range(20_000)
        )

    return page("etaoinshrdlu"), page("etaoinshrdlu" * 5 + "éж")


def _document(fields: dict[str, Any]) -> bytes:
    return yaml.dump(
        fields,
        Dumper=yaml.CSafeDumper,
        default_flow_style=None,
        explicit_start=True,
        explicit_end=True,
    ).encode()


def archives(story: Story) -> Iterator[Archive]:
    asked = product(story.probed_days, COUNTRIES, ("tor", "torsf"))
    lines = (line for each in asked for line in measurements(*each, 20, story, targets=2))
    yield gzipped("ooni.jsonl.gz", lines)
