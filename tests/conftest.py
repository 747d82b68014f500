import gzip
import json
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import boto3
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from netstrata.pipeline.core import http
from netstrata.tasks.cli import main
from tests.helpers import servers
from tests.helpers.support import REAL, call, free_port, listening, program, serving, wait_for

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in its own folder, with no way to real credentials or a real server."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("AWS_", "LUIGI_", "PG", "NETSTRATA_DATA")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_MAX_ATTEMPTS": "1",
        "NETSTRATA_HALT_COMMAND": "false",
        "NETSTRATA_OONI_BUCKET": f"http://127.0.0.1:{free_port()}",
        "NETSTRATA_METRICS": f"http://127.0.0.1:{free_port()}",
        "NETSTRATA_COLLECTOR": f"http://127.0.0.1:{free_port()}",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def real():
    """The folder of real Tor files."""
    if not REAL.is_dir():
        pytest.skip("the real data is not here")
    return REAL / "tor"


@pytest.fixture
def cli():
    """Runs a command in this process and checks its exit status."""

    def run(*words, status=0, input=None):
        result = CliRunner().invoke(
            main, list(map(str, words)), input=input, catch_exceptions=False
        )
        assert "Traceback" not in result.output
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def moto_endpoint():
    port = free_port()
    with serving([program("moto_server"), "-H", "127.0.0.1", "-p", port], port) as url:
        yield url


@pytest.fixture(scope="session")
def minio_endpoint():
    port, folder = free_port(), Path(tempfile.mkdtemp())
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = [program("minio"), "server", "--address", f"127.0.0.1:{port}", folder / "objects"]
    with serving(command, port, "/minio/health/cluster", env=environment) as url:
        yield url
    shutil.rmtree(folder)


@pytest.fixture
def new_bucket(request, monkeypatch):
    """Points boto3 at moto or minio, and returns the name of a new bucket there."""

    def create(server):
        monkeypatch.setenv("AWS_ENDPOINT_URL", request.getfixturevalue(f"{server}_endpoint"))
        # As users have it. MinIO now and then closes a connection that was kept alive.
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
        name = f"test-{uuid.uuid4().hex}"
        boto3.Session().client("s3").create_bucket(Bucket=name)
        return name

    return create


@pytest.fixture(params=["moto", "minio"])
def bucket(request, new_bucket):
    return new_bucket(request.param)


@pytest.fixture(params=["folder", "moto", "minio"])
def store(request, new_bucket):
    return "store" if request.param == "folder" else f"s3://{new_bucket(request.param)}/tor/data"


@pytest.fixture
def public_bucket(new_bucket, monkeypatch):
    """Adds a file to a public bucket like OONI's."""
    name = new_bucket("minio")
    s3 = boto3.Session().client("s3")
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:ListBucket"],
        "Resource": f"arn:aws:s3:::{name}*",
    }
    s3.put_bucket_policy(
        Bucket=name, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    )
    monkeypatch.setenv("NETSTRATA_OONI_BUCKET", f"{os.environ['AWS_ENDPOINT_URL']}/{name}")
    return lambda key, *lines: s3.put_object(
        Bucket=name, Key=key, Body=gzip.compress("".join(lines).encode())
    )


@pytest.fixture
def web():
    """Starts a web server on a folder. Retries do not pause meanwhile."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(http, "PAUSES", (0, 0, 0)))
        yield lambda folder: stack.enter_context(servers.running(servers.FileServer(folder)))


@pytest.fixture
def faulty_s3(new_bucket, monkeypatch):
    """A bucket on minio, behind a relay whose `faults` can spoil requests."""
    bucket = new_bucket("minio")
    with servers.running(servers.Relay(os.environ["AWS_ENDPOINT_URL"])) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        relay.bucket, relay.store = bucket, f"s3://{bucket}/tor"
        yield relay


@pytest.fixture
def luigid(tmp_path):
    port = free_port()
    command = [program("luigid"), "--address", "127.0.0.1", "--port", port, "--state-path", "state"]
    # It notices a dead worker within seconds, where the default takes two minutes.
    settings = tmp_path / "luigid.cfg"
    settings.write_text("[scheduler]\nworker_disconnect_delay = 4\nprune_on_get_work = true\n")
    with serving(
        command, port, cwd=tmp_path, env=os.environ | {"LUIGI_CONFIG_PATH": str(settings)}
    ) as url:
        yield url


@pytest.fixture(scope="session")
def postgres_port():
    port, folder = free_port(), Path(tempfile.mkdtemp())
    (folder / "password").write_text(SECRET_KEY)
    options = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})  # it refuses root
    shutil.chown(folder, options.get("user", os.geteuid()))
    call("initdb", "db", "-NU", "me", "-E", "UTF8", "-A", "md5", "--pwfile=password", **options)
    server = [program("postgres"), "-FD", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
    with listening(server, port, **options):
        ready = [program("pg_isready"), "-qh", "127.0.0.1", "-p", str(port)]
        wait_for(lambda: not subprocess.run(ready).returncode)
        yield port
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def postgres(postgres_port, monkeypatch):
    """The URL of a new database, whose password is in PGPASSWORD."""
    monkeypatch.setenv("PGPASSWORD", SECRET_KEY)
    server, name = f"postgresql://me@127.0.0.1:{postgres_port}", f"test_{uuid.uuid4().hex}"
    call("psql", f"{server}/postgres", "-c", f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture
def sshd(tmp_path):
    """A server's URL, and the command that logs in to it with nothing of the user's own."""
    port, keys = free_port(), tmp_path / "keys"
    keys.mkdir()
    for name in ("host", "client"):
        call("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", keys / name)
    (keys / "known").write_text(f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    (keys / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {keys}/client.pub\nAuthenticationMethods publickey\n"
        "Subsystem sftp internal-sftp\nForceCommand internal-sftp\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with listening([program("sshd"), "-Df", keys / "config"], port):
        yield (
            f"ssh://{pwd.getpwuid(os.geteuid()).pw_name}@127.0.0.1:{port}",
            f"ssh -F none -i {keys}/client -o UserKnownHostsFile={keys}/known -o BatchMode=yes"
            " -o IdentitiesOnly=yes -o IdentityAgent=none",
        )
