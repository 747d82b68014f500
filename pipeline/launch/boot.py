"""The script that a machine runs when it starts. Its role gives it credentials, and this none."""

import re
import shlex
import sys
from dataclasses import dataclass
from importlib import resources

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.launch.package import Wheel
from netstrata.pipeline.launch.shares import Backfill

_SIZE_LIMIT = 16 << 10  # EC2's, for user data


@dataclass(frozen=True)
class Boot:
    backfill: Backfill
    wheel: Wheel
    private_store: str  # for the wheel and the logs
    hours: float
    region: str | None

    @property
    def wheel_key(self) -> str:
        return f"launch/code/{self.wheel.sha256[:16]}/{self.wheel.name}"

    @property
    def logs(self) -> str:
        return f"{self.private_store}/launch/logs/{self.backfill.name}"

    def script(self, share: str) -> str:
        settings = {
            "python": f"python3.{sys.version_info.minor}",
            "wheel": f"{self.private_store}/{self.wheel_key}",
            "sha256": self.wheel.sha256,
            "logs": f"{self.logs}/{share}",
            "seconds": str(max(1, round(self.hours * 3600))),
            **({"AWS_DEFAULT_REGION": self.region} if self.region else {}),
        }
        parts = {
            "@settings": "\n".join(f"export {k}={shlex.quote(v)}" for k, v in settings.items()),
            "@arguments": shlex.join(self.backfill.command(share)),
        }
        template = resources.files(__package__).joinpath("boot.sh").read_text()
        script = re.sub("|".join(parts), lambda match: parts[match[0]], template)
        if len(script.encode()) > _SIZE_LIMIT:
            raise UsageError(
                "The options of `run` exceed EC2's 16 kB for a boot script. Give fewer."
            )
        return script
