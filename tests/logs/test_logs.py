"""Logs, in a file and at syslog servers on loopback."""

import json
import socket
import socketserver
import ssl
from contextlib import contextmanager
from pathlib import Path

import pytest

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.logs import destinations, entries
from netstrata.tasks import events
from tests.conftest import ACCESS_KEY, SECRET_KEY
from tests.helpers.samples import BROKER, loose, window
from tests.helpers.servers import running
from tests.helpers.support import call, free_port, wait_for

SEPTEMBER = window(snowflake_stats_end="2022-09-11 12:00:00 (86400 s)")


def read(path="run.log"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_every_worker_logs_each_steps_start_end_and_figures(cli):
    inputs = loose("a.log", window()), loose("b.log", SEPTEMBER)
    call("netstrata", "run", *inputs, "--to", "store", "--workers", 2, "--log", "run.log")
    first, *steps, last = read()
    assert [(each["event"], each["command"]) for each in (first, last)] == [
        ("start", "run"),
        ("done", "run"),
    ]
    assert first["pid"] not in {each["pid"] for each in steps}
    own = [each for each in steps if each["subject"] == BROKER]
    assert len(steps) == 2 * len(own)
    assert [each["event"] for each in own] == ["start", "done"] * (len(own) // 2)
    status = json.loads(cli("status", "--json").stdout)["partitions"][-1]
    assert (own[-1]["step"], own[-1]["rows"], own[-1]["bytes"]) == (
        "upload",
        status["rows"],
        status["dump_bytes"],
    )
    assert not Path("run.log").stat().st_mode & 0o077


def test_luigis_launcher_and_the_command_line_take_it_from_the_configuration():
    Path("luigi.cfg").write_text("[netstrata]\nlog = run.log\n")
    inputs = json.dumps([str(loose("a.log", window()))])
    luigi = "--module", "netstrata.tasks", "Build", "--local-scheduler", "--workers", 2
    call("luigi", *luigi, "--inputs", inputs)
    call("netstrata", "run")
    done = [each.get("step", "") for each in read() if each["event"] == "done"]
    assert done.index("build") < done.index("verify")


def test_an_error_before_any_task_is_logged_without_credentials(cli, new_bucket):
    store = f"s3://{new_bucket('minio')}-missing"
    cli("run", loose("a.log", window()), "--to", store, "--log", "run.log", status=1)
    assert read()[-1]["event"] == "failed"
    assert "NoSuchBucket" in read()[-1]["message"]
    assert not any(key in Path("run.log").read_text() for key in (ACCESS_KEY, SECRET_KEY))


@pytest.mark.parametrize(
    ("subject", "error", "logged"),
    [
        ("ooni-2022-10-13", NetstrataError("report: cookie is SECRET"), "only in the command's"),
        ("posts-2022-10-13", NetstrataError("the row SECRET"), "only in the command's"),
        (BROKER, KeyError("SECRET"), "only in the command's"),
        ("ooni-2022-10-13", OSError(28, "x", "SECRET"), "No space left"),
        (BROKER, NetstrataError("a.log, line 3: 'SECRET' is bad"), "a.log, line 3: […] is bad"),
    ],
)
def test_what_may_quote_an_input_is_not_logged(subject, error, logged):
    with destinations.opened("run.log"):
        with events.reporting(subject, "parse") as reporter:
            reporter.event.remarks = ["line 1: SECRET"]
        with pytest.raises(type(error)), events.reporting(subject, "parse"):
            raise error
    assert "SECRET" not in Path("run.log").read_text()
    assert read()[1]["remarks"] == 1
    assert logged in read()[-1]["message"]
    assert read()[-1]["error"] == type(error).__name__


def test_addresses_fingerprints_and_passwords_are_hidden():
    text = f"192.0.2.1:443 [2001:db8::1] {'Ab' * 20} https://me:word@host/a?key=1 at 12:00:00, it's"
    assert entries.hidden(text) == "[…]:443 [[…]] […] https://[…]host/a[…] at 12:00:00, it's"


@contextmanager
def syslog_server(scheme):
    received = []

    class Lines(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                received.append(line.decode())

    class Datagram(socketserver.BaseRequestHandler):
        def handle(self):
            received.append(self.request[0].decode())

    if scheme == "syslog":
        server = socketserver.UDPServer(("127.0.0.1", 0), Datagram)
    else:
        server = socketserver.TCPServer(("127.0.0.1", 0), Lines)
    if scheme == "syslog+tls":
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"
        name = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
        call("openssl", "req", "-x509", *key, *name, "-out", "certificate.pem")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("certificate.pem", "key.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    with running(server):
        yield f"{scheme}://127.0.0.1:{server.server_address[1]}", received


@pytest.mark.parametrize("scheme", ["syslog", "syslog+tcp", "syslog+tls"])
def test_a_syslog_server_gets_every_entry(cli, scheme, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(Path("certificate.pem").absolute()))
    with syslog_server(scheme) as (url, received):
        cli("build", loose("a.log", window()), loose("bad", "x"), "--log", url, status=1)
        wait_for(lambda: received and '"failed"' in received[-1])
    for message in received:
        level, time, host, program, pid, _, _, text = message.split(" ", 7)
        entry = json.loads(text)
        assert level == ("<11>1" if entry["event"] == "failed" else "<14>1")
        assert (time, host, program, int(pid)) == (
            entry["time"],
            entry["host"],
            "netstrata",
            entry["pid"],
        )
    assert sum('"start"' in each for each in received) * 2 == len(received) > 2


def test_a_server_with_an_unknown_certificate_gets_nothing(capsys):
    with syslog_server("syslog+tls") as (url, received), destinations.opened(url, 60):
        destinations.write(entries.entry("start"))
    assert received == []
    assert "did not reach" in capsys.readouterr().err


def test_a_server_that_is_down_or_silent_does_not_fail_a_run(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            url = f"syslog+tls://127.0.0.1:{port}"
            cli("build", loose("a.log", window()), "--data", port, "--log", url)


@pytest.mark.parametrize("place", ["https://127.0.0.1", "syslog://me:word@127.0.0.1:1", "a.log/x"])
def test_a_wrong_place_is_refused_before_any_work(cli, place):
    assert "word" not in cli("build", loose("a.log", window()), "--log", place, status=2).stderr
    assert not Path("data").exists()
