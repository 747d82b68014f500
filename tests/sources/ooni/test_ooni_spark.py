"""OONI's views on a real Spark, with a master and two executors of its own on this machine."""

import json
import os
from pathlib import Path

import polars as pl
import pytest

from netstrata.pipeline.sources.ooni.views import OF_STREAMS
from tests.helpers.probes import ENTRY, HEADER, report
from tests.helpers.support import call, program

DATA = "my [data]"


def test_spark_gives_the_rows_of_series_and_redoes_only_what_changed(cli):
    home = Path(pytest.importorskip("pyspark").__file__).parent
    program("java")
    Path("spark").mkdir()  # its workers write into their home
    for name in ("bin", "jars", "python"):
        Path("spark", name).symlink_to(home / name)
    settings = {
        "SPARK_HOME": str(Path("spark").absolute()),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_SCALA_VERSION": "2.13",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }

    def spark(master):
        words = ("spark", "--data", DATA, "--master", master, "--json")
        days = json.loads(call("netstrata", *words, env=os.environ | settings).stdout)["days"]
        return [each["day"][-2:] for each in days if each["state"] == "processed"]

    differs, start = ENTRY | {"headers_match": False}, HEADER["start_time"]
    report("in/a", ENTRY, differs, differs, differs | {"test_start_time": start + 86400})
    tries = ({"tor_log": "x", "tor_progress": progress} for progress in (100, 100, 5))
    report("in/b", *tries, {}, test_name="vanilla_tor", probe_cc="NA", start_time=start + 86400)
    cli("build", "in", "--data", DATA)
    assert spark("local-cluster[2,1,1024]") == ["07", "08"]
    assert [path.name for path in sorted(Path("spark/work").glob("*/*"))] == ["0", "1"]
    for name in OF_STREAMS:
        rows = pl.read_parquet(sorted(Path(DATA, "views", name).iterdir()), glob=False)
        assert rows.write_csv(float_precision=2) == cli("series", name, "--data", DATA).stdout

    cli("clean", "--data", DATA)
    assert spark("local") == []
    cli("intake", report("late", ENTRY, start_time=start + 86400), "--data", DATA)
    assert spark("local") == ["08"]
    marker = json.loads(Path(DATA, "views/processed/2014-08-08.json").read_text())
    assert marker["identity"]["rows"]["ooni-reports-by-country"] == 2


def test_a_wrong_master_and_a_folder_without_streams_are_refused(cli):
    assert "hunter2" not in cli("spark", "--master", "spark://me:hunter2@a:1", status=2).stderr
    assert "netstrata intake" in cli("spark", status=1).stderr
