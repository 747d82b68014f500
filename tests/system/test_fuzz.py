"""Valid files with random damage end in a result or a message. NETSTRATA_FUZZ says how many of each."""

import io
import json
import os
import re
import shutil
from pathlib import Path
from random import Random

import polars as pl
import pytest
from click.testing import CliRunner

from netstrata.pipeline.sources.ooni import demo as ooni
from netstrata.pipeline.sources.tor.bridge_statuses.demo import statuses
from netstrata.pipeline.sources.tor.bridgedb_metrics.demo import days as bridgedb_days
from netstrata.pipeline.sources.tor.consensuses.demo import consensuses
from netstrata.tasks.cli import main
from tests.helpers import metrics, probes, scans
from tests.helpers.samples import archive, descriptor, relay_descriptor, window

ROUNDS = int(os.environ.get("NETSTRATA_FUZZ", 12))
NAMES = [(f"198.51.100.{n}", f"host{n}.example.co.uk") for n in range(5)]
TOKENS = b'null true [] {} [[ ]] " \\ \\ud800 \\u0000 - -1 0 1e999 .nan 99999999999999999999999 *a &a !!set !!binary ? : , ; = \0 \xff \r \n --- 0000-00-00'.split(
    b" "
)


def parquet():
    pl.DataFrame(NAMES, ["ip", "hostname"], orient="row").write_parquet(file := io.BytesIO())
    return file.getvalue()


def bridge_report():
    entry = {"input": "192.0.2.1:443", "success": True, "tor_progress": 100, "tor_log": "x"}
    return probes.report("report", entry, test_name="bridge_reachability", probe_city="Bari")


KINDS = {
    "descriptor": ("file", descriptor),
    "window": ("file", window),
    "status": ("file", lambda: next(iter(statuses("2022-10", 2, instances=0)))[1]),
    "relay": ("file", relay_descriptor),
    "consensus": ("file", lambda: next(consensuses("2022-10", 3))[1]),
    "bridgedb": (
        "file",
        lambda: next(bridgedb_days("2022-10"))[1][:900].rpartition(b"\n")[0] + b"\n",
    ),
    "tor-metrics": (
        "file",
        lambda: metrics.text(
            "relay-country", *metrics.rows_of("relay-country", "2022-10-01", "2022-10-02")
        ),
    ),
    "website": ("file", lambda: probes.website("https://example.org/a?b=c", "dns") * 2),
    "massdns": (
        "file",
        lambda: "".join(
            f"{a.split('.')[-1]}.100.51.198.in-addr.arpa. 60 IN PTR {h}.\n" for a, h in NAMES
        ),
    ),
    "cloud list": (
        "scan --fill file",
        lambda: json.dumps(
            {"syncToken": "1", "prefixes": [{"ip_prefix": "192.0.2.0/24", "service": "EC2"}]}
        ),
    ),
    "tar": ("file", lambda: archive("a.tar", window()).read_bytes()[:2048]),
    "yaml": ("file", lambda: probes.report("a", probes.ENTRY, probes.ENTRY).read_bytes()),
    "bridge report": ("file", lambda: bridge_report().read_bytes()),
    "torsf": (
        "file",
        lambda: (
            probes.measurement()
            + probes.measurement(test="vanilla_tor", keys={"tor_progress": 10, "tor_logs": ["x"]})
        ),
    ),
    "tor": ("file", lambda: b"".join(ooni.measurements("2024-01-01", "IR", "tor", 1, targets=1))),
    "rapid7": ("file", lambda: scans.rapid7(NAMES)),
    "csv": ("file", lambda: "ip,hostname\n" + "".join(f"{a},{h}\n" for a, h in NAMES)),
    "parquet": ("file", parquet),
    "blocks": ("scan --fill file", lambda: "cidr,owner\n192.0.2.0/24,a\n10.0.0.1 - 10.0.0.9,b\n"),
    "bridge list": (
        "report --bridge-db file",
        lambda: json.dumps(
            {
                "192.0.2.1:443": {
                    "fingerprint": "AB" * 20,
                    "distributor": "email",
                    "transport": "obfs3",
                }
            }
        ),
    ),
}


def damaged(content, random):
    parts = re.findall(rb'"[\w .:-]*"|[\w.]+|.', content, re.S)
    for _ in range(random.randint(1, 3)):
        place = random.choice(
            [n for n, part in enumerate(parts) if len(part) > 1 or random.random() < 0.2] or [0]
        )
        parts[place] = random.choice([b"", random.choice(parts), *random.sample(TOKENS, 4)])
    return b"".join(parts)


@pytest.mark.parametrize("kind", KINDS)
def test_damage_never_crashes_and_what_is_built_verifies(kind, cli):
    words, make = KINDS[kind]
    sound = make.encode() if isinstance(make := make(), str) else make
    scans.write("scan", NAMES), bridge_report()
    Path("file").write_bytes(sound)
    cli("build", *words.split(), "--workers", 1)
    for seed in range(ROUNDS):
        shutil.rmtree("data", ignore_errors=True)
        Path("file").write_bytes(content := damaged(sound, Random(seed)))
        result = CliRunner().invoke(main, ["build", *words.split(), "--workers", "1"])
        assert isinstance(result.exception, SystemExit | None), content
        assert "Traceback" not in result.output, (content, result.output)
        if result.exit_code == 0:
            cli("run", "--workers", 1)


@pytest.mark.parametrize(
    ("words", "sound"),
    [
        (
            "graph compress file --name g --workers 1 --order keep",
            'source,target,label\na,"b c",x\nb,a,y\n',
        ),
        (
            "graph compress file --name g --workers 1 --order keep",
            "# CAIDA\n64496|64497|-1\n64497|64498|0\n",
        ),
        (
            "report --chart proxies-by-type --events file",
            "date,country,label\n2022-10-10,ir,A block\n",
        ),
    ],
)
def test_damage_to_other_files_never_crashes(words, sound, cli):
    cli("build", archive("snowflakes-2022-10.tar", window()))
    Path("file").write_text(sound)
    cli(*words.split())
    for seed in range(max(1, ROUNDS // 3)):
        shutil.rmtree("data/graphs", ignore_errors=True)
        Path("file").write_bytes(content := damaged(sound.encode(), Random(seed)))
        result = CliRunner().invoke(main, words.split())
        assert isinstance(result.exception, SystemExit | None), content
        assert "Traceback" not in result.output, (content, result.output)
