"""OONI reports and measurements with single fields changed, and what became of them."""

import json
from pathlib import Path

import yaml

from tests.helpers.support import manifest

DAY, PARTITION = "2014-08-07", "ooni-2014-08-07"
NAME = "20140807T141050Z-AS3269-http_requests-v1-probe.yaml"
HEADER = {
    "options": ["-f", "inputs.txt"],
    "probe_asn": "AS3269",
    "probe_cc": "IT",
    "probe_ip": "127.0.0.1",
    "software_name": "ooniprobe",
    "software_version": "1.0.2",
    "start_time": 1407420650.5,
    "test_name": "http_requests",
    "test_version": "0.1",
}
ENTRY = {"input": "http://example.org/", "body_length_match": True, "headers_match": True}


def document(value):
    text = value if isinstance(value, str) else yaml.dump(value, default_flow_style=None)
    return f"---\n{text}\n...\n"


def report(path, *entries, **header):
    """An entry is a mapping, or the text of a document."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("# A banner\n" + "".join(map(document, [HEADER | header, *entries])))
    return Path(path)


def measurement(time="2024-01-01 12:00:00", test="torsf", cc="IR", keys=None, **more):
    fields = {
        "measurement_start_time": time,
        "test_start_time": time,
        "probe_cc": cc,
        "probe_asn": "AS64496",
        "probe_ip": "127.0.0.1",
        "report_id": f"{test}_{cc}_{time[-8:].replace(':', '')}",
        "software_name": "miniooni",
        "software_version": "3.20.0",
        "test_name": test,
        "test_keys": {"failure": None} if keys is None else keys,
    }
    return json.dumps(fields | more) + "\n"


def website(url, blocking=False, **more):
    keys = {"blocking": blocking, "accessible": not blocking}
    return measurement(test="web_connectivity", keys=keys, input=url, **more)


def series(cli, *words):
    return cli("series", *words).stdout.splitlines()[1:]


def stream(side="sanitised", folder="data", day=DAY):
    lines = Path(folder, f"reports-{side}", "streams", f"{day}.json").read_bytes().splitlines()
    return list(map(json.loads, lines))


def entries(*place):
    return [line for line in stream(*place) if line["record_type"] == "entry"]


def books(partition, data="data"):
    """Each input's counts that are not zero, with the fewest read first."""
    found = (each["books"] for each in manifest(partition, data)["identity"]["inputs"])
    counts = [{name: count for name, count in each.items() if count} for each in found]
    return sorted(counts, key=lambda each: (each.get("read", 0), str(each)))


def archived(data="data"):
    return sorted(path.name for path in Path(data, "reports-raw", "yaml").glob("*/*"))
