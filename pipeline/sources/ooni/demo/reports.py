"""Made-up YAML reports, as the first probes wrote them."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any

import yaml

from netstrata.pipeline.core.times import DAY, from_text

COUNTRIES = ("CN", "DE", "IR", "RU", "US")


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


def page(random: Random, usual_bytes: int) -> str:
    text = _web()[random.random() < 0.3]
    start = random.randrange(len(text) // 2)
    return text[start : start + int(random.expovariate(1 / usual_bytes))]


def _pages(random: Random, page_bytes: int) -> dict[str, Any]:
    url, body = f"http://site{random.randrange(1000)}.example/", page(random, page_bytes)
    is_binary = random.random() < 0.05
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
                "body": body.encode("utf-16") if is_binary else body,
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

    def html(letters: str) -> str:
        words = ["".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(5000)]
        return "".join(
            f'{"  " * random.randrange(6)}<a href="/{random.choice(words)}?id='
            f'{random.randrange(10**5)}&amp;p=2">{" ".join(random.choices(words, k=8))}</a>\n'
            for _ in range(20_000)
        )

    return html("etaoinshrdlu"), html("etaoinshrdlu" * 5 + "éж")


def _document(fields: dict[str, Any]) -> bytes:
    return yaml.dump(
        fields,
        Dumper=yaml.CSafeDumper,
        default_flow_style=None,
        explicit_start=True,
        explicit_end=True,
    ).encode()
