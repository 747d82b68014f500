"""The calls that `launch` makes, on moto's EC2."""

import base64
import socket
import urllib.request

import boto3
import pytest

from netstrata.pipeline.launch import ec2
from netstrata.pipeline.launch.shares import divided
from netstrata.pipeline.stores.s3 import S3Store
from tests.conftest import ACCESS_KEY, SECRET_KEY
from tests.launch.conftest import MONTHS

RUN = "--", "run", "--months", "2012-06..2014-12", "--to", "s3://bucket/tor"


class Cloud:
    def __init__(self, cli, public, private):
        self.cli, self.public, self.private = cli, f"s3://{public}/tor", f"s3://{private}"
        self.ec2 = boto3.Session().client("ec2")
        boto3.Session().client("iam").create_instance_profile(InstanceProfileName="backfill")

    def run(self, months=MONTHS):
        return "run", "--source", "snowflakes", "--months", months, "--to", self.public

    def launch(self, *words, months=MONTHS, **options):
        own = "--role", "backfill", "--to-private", self.private
        return self.cli("launch", *own, *words, "--", *self.run(months), **options)

    def running(self):
        live = [{"Name": "instance-state-name", "Values": ["pending", "running"]}]
        groups = self.ec2.describe_instances(Filters=live)["Reservations"]
        return [each for group in groups for each in group["Instances"]]

    def shares(self):
        tags = (tag for each in self.running() for tag in each.get("Tags", []))
        return sorted(tag["Value"] for tag in tags if tag["Key"] == "netstrata:share")


@pytest.fixture(scope="module")
def accounts(moto_endpoint):
    yield
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{moto_endpoint}/moto-api/reset", b""
    )


@pytest.fixture
def cloud(cli, accounts, new_bucket, collector, monkeypatch):
    # moto lets anyone read any object.
    monkeypatch.setattr(S3Store, "is_open_to_all", lambda *_: False)
    cloud = Cloud(cli, new_bucket("moto"), new_bucket("moto"))
    yield cloud
    if left := [each["InstanceId"] for each in cloud.running()]:
        cloud.ec2.terminate_instances(InstanceIds=left)
    boto3.Session().client("iam").delete_instance_profile(InstanceProfileName="backfill")


@pytest.fixture
def requests(monkeypatch):
    """What is asked of RunInstances, of which moto keeps only a part."""
    seen, begin = [], ec2.Fleet.__init__

    def listening(fleet):
        begin(fleet)
        event = "provide-client-params.ec2.RunInstances"
        fleet._ec2.meta.events.register(event, lambda params, **_: seen.append(dict(params)))

    monkeypatch.setattr(ec2.Fleet, "__init__", listening)
    return seen


def test_shares_follow_the_calendar():
    months = ["2012-11", "2012-12", "2013-01", "2013-03", "2013-04"]
    assert divided(months, 12) == ["2012-11..2012-12", "2013-01", "2013-03..2013-04"]
    assert divided(months[3:], 3) == ["2013-03", "2013-04"]
    assert divided(["2012-12-30", "2012-12-31", "2013-01-01"], 12) == [
        "2012-12-30..2012-12-31",
        "2013-01-01",
    ]


def test_a_dry_run_needs_no_network_and_shows_nothing_private(cli, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    real = "AB" * 20
    result = cli("launch", "--dry-run", *RUN, "--bridges", f"{real},SecretName")
    assert all(share in result.stdout for share in ("2012-06..2012-12", "2014-01..2014-12"))
    assert "at most 18 machine-hours" in result.stdout
    assert "#!/bin/bash" in result.stdout
    assert "give --role" in result.stderr
    for secret in (ACCESS_KEY, SECRET_KEY, real, "SecretName"):
        assert secret.lower() not in result.output.lower()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Give the run after --"),
        (RUN[:4], "a range and a bucket"),
        ((*RUN[:4], "--to", "folder"), "a range and a bucket"),
        ((*RUN, "archives"), "cannot use INPUT"),
        ((*RUN, "--bridge-db", "list.json"), "cannot use --bridge-db"),
        ((*RUN, "--sole-publisher"), "leave out --sole-publisher"),
        ((*RUN, "--collector", "https://me:word@example.org"), "~/.netrc"),
        ((*RUN, "--log", "run.log"), "can only be syslog"),
        (RUN, "give --role"),
    ],
)
def test_wrong_calls(cli, words, message):
    assert message in cli("launch", *words, status=2).stderr


def test_machines_are_closed_and_end_themselves(cloud, requests):
    cloud.launch("--yes", "--spot", "--instance-type", "m6g.large")
    assert cloud.shares() == ["2021-12", "2022-01..2022-02"]
    for machine, request in zip(cloud.running(), requests, strict=True):
        assert (machine["InstanceType"], machine["InstanceLifecycle"]) == ("m6g.large", "spot")
        assert machine["IamInstanceProfile"]["Arn"].endswith("/backfill")
        assert request["MetadataOptions"]["HttpTokens"] == "required"
        assert request["InstanceInitiatedShutdownBehavior"] == "terminate"
        assert "KeyName" not in request
        (image,) = cloud.ec2.describe_images(ImageIds=[machine["ImageId"]])["Images"]
        assert "arm64" in image["Name"]
        ids = [each["GroupId"] for each in machine["SecurityGroups"]]
        (group,) = cloud.ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
        assert group["IpPermissions"] == []
        data = cloud.ec2.describe_instance_attribute(
            InstanceId=machine["InstanceId"], Attribute="userData"
        )
        script = base64.b64decode(data["UserData"]["Value"]).decode()
        assert f"--to={cloud.public}" in script
        assert ACCESS_KEY not in script
        assert SECRET_KEY not in script


def test_it_asks_before_spending(cloud):
    for answer in ("n\n", ""):
        assert "pass --yes" in cloud.launch(input=answer, status=1).stderr
    assert cloud.running() == []
    assert S3Store(cloud.private).sizes() == {}
    cloud.launch(input="y\n")
    assert len(cloud.running()) == 2


def test_nothing_is_started_twice_nor_for_what_is_published(cli, cloud, requests):
    cli(*cloud.run("2021-12"), "--workers", 1)
    cloud.launch("--yes", months="2021-12..2022-01")
    assert cloud.shares() == ["2022-01"]
    assert "already at work on 2022-01" in cloud.launch("--yes", "--hours", 2).stderr
    assert "Nothing was started" in cloud.launch("--yes").stderr
    assert cloud.shares() == ["2022-01", "2022-02"]

    cli("launch", "--stop", "--yes")
    cloud.launch("--yes", months="2022-01")
    assert cloud.shares() == ["2022-01"]
    assert requests[-1]["UserData"] == requests[0]["UserData"]
    assert requests[-1]["ClientToken"] != requests[0]["ClientToken"]


def test_it_lists_and_stops_its_own_machines_and_no_others(cli, cloud):
    cloud.launch("--yes")
    name = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "netstrata 2021-12"}]}]
    (other,) = cloud.ec2.run_instances(
        ImageId=cloud.running()[0]["ImageId"], MinCount=1, MaxCount=1, TagSpecifications=name
    )["Instances"]
    listed = cli("launch", "--list").stdout
    assert listed.count("running") == 2
    assert other["InstanceId"] not in listed
    cli("launch", "--stop", "--dry-run")
    cli("launch", "--stop", input="n\n", status=1)
    cli("launch", "--stop", "--yes", "--", *cloud.run("2021-12"))
    assert cloud.shares() == ["2022-01..2022-02"]
    cli("launch", "--stop", "--yes")
    assert [each["InstanceId"] for each in cloud.running()] == [other["InstanceId"]]


def test_what_would_open_a_port_or_publish_a_log_is_refused(cloud):
    public = cloud.launch("--yes", "--to-private", f"{cloud.public}/logs", status=2)
    assert "overlaps the public store" in public.stderr
    network = cloud.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = cloud.ec2.create_subnet(VpcId=network, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
    group = cloud.ec2.create_security_group(
        GroupName="netstrata-no-open-ports", Description="edited", VpcId=network
    )
    rule = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "10.0.0.0/16"}
    cloud.ec2.authorize_security_group_ingress(GroupId=group["GroupId"], **rule)
    assert "opens a port" in cloud.launch("--yes", "--subnet", subnet, status=1).stderr
    assert cloud.running() == []
    cloud.ec2.revoke_security_group_ingress(GroupId=group["GroupId"], **rule)
    cloud.launch("--yes", "--subnet", subnet)
    assert {each["SubnetId"] for each in cloud.running()} == {subnet}
