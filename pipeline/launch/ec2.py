"""Starting, listing and ending netstrata's own machines on EC2. A tag tells them from others."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from netstrata.pipeline.core.errors import NetstrataError, UsageError

_BACKFILL, _SHARE = "netstrata:backfill", "netstrata:share"
_GROUP = "netstrata-no-open-ports"
_IMAGE = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-{}"


@dataclass(frozen=True)
class Hardware:
    instance_type: str
    is_spot: bool
    role: str | None  # the name or the ARN of an instance profile
    disk_gb: int
    image: str | None
    subnet: str | None


@dataclass(frozen=True)
class Machine:
    id: str
    state: str
    backfill: str
    share: str
    instance_type: str
    started: str

    @property
    def is_working(self) -> bool:
        return self.state in ("pending", "running")

    @property
    def has_ended(self) -> bool:
        return self.state in ("shutting-down", "terminated")


def region() -> str | None:
    with _explained():
        return boto3.Session().region_name


class Fleet:
    def __init__(self) -> None:
        with _explained():
            self._session: Any = boto3.Session()
            self._ec2 = self._session.client("ec2")

    def machines(self, backfill: str | None = None) -> list[Machine]:
        """EC2 goes on listing one for about an hour after it has ended."""
        with _explained():
            pages = self._ec2.get_paginator("describe_instances").paginate(
                Filters=[{"Name": "tag-key", "Values": [_BACKFILL]}]
            )
            groups = (group for page in pages for group in page["Reservations"])
            found = [_machine(each) for group in groups for each in group["Instances"]]
        own = (each for each in found if each.backfill and backfill in (None, each.backfill))
        return sorted(own, key=lambda each: (each.backfill, each.share, each.started))

    def end(self, machines: Sequence[Machine]) -> None:
        with _explained():
            self._ec2.terminate_instances(InstanceIds=[each.id for each in machines])

    def start(
        self, backfill: str, scripts: dict[str, str], hardware: Hardware
    ) -> Iterator[Machine]:
        """A machine for each share, with that share's boot script."""
        earlier = self.machines(backfill)
        with _explained():
            common = self._request(hardware)
            for share, script in scripts.items():
                tags = {"Name": f"netstrata {share}", _BACKFILL: backfill, _SHARE: share}
                listed = [{"Key": key, "Value": value} for key, value in tags.items()]
                request = common | {
                    "UserData": script,
                    "TagSpecifications": [{"ResourceType": "instance", "Tags": listed}],
                }
                ended = [each.id for each in earlier if each.share == share and not each.is_working]
                answer = self._ec2.run_instances(**request, ClientToken=_token(request, ended))
                yield _machine({**answer["Instances"][0], "Tags": listed})

    def _request(self, hardware: Hardware) -> dict[str, Any]:
        image = hardware.image or self._newest_image(hardware.instance_type)
        if not (images := self._ec2.describe_images(ImageIds=[image])["Images"]):
            raise UsageError(f"This region has no image {image}. Name another with --image.")
        disk = {"VolumeSize": hardware.disk_gb, "VolumeType": "gp3"}
        role = str(hardware.role)
        return {
            "MinCount": 1,
            "MaxCount": 1,
            "ImageId": image,
            "InstanceType": hardware.instance_type,
            "IamInstanceProfile": {"Arn" if role.startswith("arn:") else "Name": role},
            "SecurityGroupIds": [self._closed_group(hardware.subnet)],
            "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 1},
            "InstanceInitiatedShutdownBehavior": "terminate",
            "BlockDeviceMappings": [
                {
                    "DeviceName": images[0]["RootDeviceName"],
                    "Ebs": disk | {"Encrypted": True, "DeleteOnTermination": True},
                }
            ],
            **({"SubnetId": hardware.subnet} if hardware.subnet else {}),
            **({"InstanceMarketOptions": {"MarketType": "spot"}} if hardware.is_spot else {}),
        }

    def _newest_image(self, instance_type: str) -> str:
        (kind,) = self._ec2.describe_instance_types(InstanceTypes=[instance_type])["InstanceTypes"]
        is_arm = "arm64" in kind["ProcessorInfo"]["SupportedArchitectures"]
        name = _IMAGE.format("arm64" if is_arm else "x86_64")
        return str(self._session.client("ssm").get_parameter(Name=name)["Parameter"]["Value"])

    def _closed_group(self, subnet: str | None) -> str:
        """A network's default security group lets its members in, so ours has no such rule."""
        network = self._network(subnet)
        named = {"group-name": _GROUP, "vpc-id": network}
        groups = self._ec2.describe_security_groups(
            Filters=[{"Name": name, "Values": [value]} for name, value in named.items()]
        )["SecurityGroups"]
        if not groups:
            group = self._ec2.create_security_group(
                GroupName=_GROUP, Description="netstrata launch: nothing comes in", VpcId=network
            )["GroupId"]
            self._ec2.get_waiter("security_group_exists").wait(GroupIds=[group])
            return str(group)
        if groups[0].get("IpPermissions"):
            raise NetstrataError(
                f"The security group {_GROUP} ({groups[0]['GroupId']}) opens a port. Remove its "
                "inbound rules, and launch again."
            )
        return str(groups[0]["GroupId"])

    def _network(self, subnet: str | None) -> str:
        if subnet:
            return str(self._ec2.describe_subnets(SubnetIds=[subnet])["Subnets"][0]["VpcId"])
        usual = self._ec2.describe_vpcs(Filters=[{"Name": "is-default", "Values": ["true"]}])
        if not usual["Vpcs"]:
            raise UsageError("This region has no default network. Name a subnet with --subnet.")
        return str(usual["Vpcs"][0]["VpcId"])


def _token(request: dict[str, Any], ended: Sequence[str]) -> str:
    """EC2 starts one machine for equal tokens, also before its listing shows the first.

    It remembers a token for longer than it lists an ended machine, and hence the hour.
    """
    hour = datetime.now(UTC).strftime("%Y-%m-%d %H")
    return hashlib.sha256(repr((request, sorted(ended), hour)).encode()).hexdigest()


def _machine(found: Any) -> Machine:
    tags = {each["Key"]: each["Value"] for each in found.get("Tags", [])}
    return Machine(
        found["InstanceId"],
        found["State"]["Name"],
        tags.get(_BACKFILL, ""),
        tags.get(_SHARE, ""),
        found["InstanceType"],
        f"{found['LaunchTime']:%Y-%m-%d %H:%M}",
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except NoRegionError as error:
        raise UsageError("Name a region in AWS_DEFAULT_REGION, such as eu-central-1.") from error
    except NoCredentialsError as error:
        raise NetstrataError(
            "EC2 needs credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_PROFILE."
        ) from error
    except ClientError as error:
        raise NetstrataError(
            f"{error} Mend that and launch again: machines that have started are not started twice."
        ) from error
    except BotoCoreError as error:
        raise NetstrataError(f"EC2: {error}") from error
