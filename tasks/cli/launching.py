"""What `netstrata launch` does: plan, ask, start, list and stop."""

import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.progress import silent
from netstrata.pipeline.core.times import is_asked, ranges_text
from netstrata.pipeline.launch import ec2
from netstrata.pipeline.launch.boot import Boot
from netstrata.pipeline.launch.ec2 import Fleet, Hardware, Machine
from netstrata.pipeline.launch.package import own_wheel
from netstrata.pipeline.launch.shares import bounds, divided
from netstrata.pipeline.stores import open_store
from netstrata.pipeline.stores.private import open_private
from netstrata.tasks.cli import backfills, output


@dataclass(frozen=True)
class Order:
    hardware: Hardware
    to_private: str | None
    months_each: int
    hours: float


def launch(words: Sequence[str], order: Order, is_dry: bool, is_agreed: bool) -> None:
    backfill, task = backfills.parse(words)
    private = order.to_private or task.to_private
    if private and not private.startswith("s3://"):
        raise UsageError("The machines need --to-private to be s3://BUCKET/PREFIX.")
    url = open_store(private or "s3://PRIVATE-BUCKET").url
    boot = Boot(backfill, own_wheel(), url, order.hours, ec2.region())
    lacking = _lacking(order.hardware.role, private)
    if is_dry:
        shares = divided(backfill.periods, order.months_each)
        _say_plan(shares, boot, order)
        click.echo(f"\n{boot.script(shares[0])}", nl=False)
        output.say(
            f"That is the first machine's boot script. Nothing was started. {lacking}".strip()
        )
        return
    if lacking:
        raise UsageError(lacking)

    fleet = Fleet()
    open_store(task.to).check_readable(Path(task.data))
    periods, problems = backfills.unfinished(task, backfill.periods)
    for problem in problems:
        output.say(f"Error: {problem}")
    if shares := _not_yet_taken(periods, fleet.machines(backfill.name), order.months_each):
        scripts = {share: boot.script(share) for share in shares}
        _say_plan(shares, boot, order)
        _ask(f"Start {output.counted(len(shares), 'machine')}?", is_agreed)
        _prepare_stores(boot, task.to, Path(task.data))
        for machine in fleet.start(backfill.name, scripts, order.hardware):
            output.say(f"Started {machine.id} for {machine.share}.")
        output.say("See them with `netstrata launch --list`.")
    else:
        output.say("Nothing was started." + " The store has the rest." * (not periods))
    if problems:
        sys.exit(1)


def show(words: Sequence[str]) -> None:
    machines = _machines(Fleet(), words)
    _print(machines) if machines else output.say("netstrata has no machines in this region.")


def stop(words: Sequence[str], is_dry: bool, is_agreed: bool) -> None:
    fleet = Fleet()
    if not (machines := [each for each in _machines(fleet, words) if not each.has_ended]):
        return output.say("There is no machine to stop.")
    _print(machines)
    count = output.counted(len(machines), "machine")
    if is_dry:
        return output.say(f"This would stop {count}. Nothing was done.")
    _ask(f"Stop {count}?", is_agreed)
    fleet.end(machines)
    return output.say(f"Stopped {count}. What was published stays.")


def _machines(fleet: Fleet, words: Sequence[str]) -> list[Machine]:
    if not words:
        return fleet.machines()
    backfill, _ = backfills.parse(words)
    own = fleet.machines(backfill.name)
    return [m for m in own if any(is_asked(period, bounds(m.share)) for period in backfill.periods)]


def _lacking(role: str | None, private: str | None) -> str:
    needs = {
        "--role, an instance profile that may use both buckets": role,
        "--to-private s3://BUCKET, for the code and the logs": private,
    }
    missing = ", and ".join(what for what, given in needs.items() if not given)
    return missing and f"To launch, give {missing}."


def _not_yet_taken(periods: Sequence[str], machines: list[Machine], months_each: int) -> list[str]:
    working = [each for each in machines if each.is_working]
    taken = {p for p in periods if any(is_asked(p, bounds(each.share)) for each in working)}
    if taken:
        output.say(f"Machines are already at work on {ranges_text(taken)}.")
    return divided(set(periods) - taken, months_each)


def _say_plan(shares: Sequence[str], boot: Boot, order: Order) -> None:
    hardware = order.hardware
    output.print_table(("machine", "share"), [(str(n), s) for n, s in enumerate(shares, 1)], [])
    click.echo(f"Each runs: netstrata {shlex.join(boot.backfill.command('SHARE'))}")
    click.echo(
        f"Each is {'a spot' if hardware.is_spot else 'an on-demand'} {hardware.instance_type} with "
        f"{hardware.disk_gb} GB of disk, in {boot.region or 'no region yet'}, with the role "
        f"{hardware.role or 'still to be named'}.\nEach ends within {order.hours:g} hours, so at "
        f"most {len(shares) * order.hours:g} machine-hours are paid for.\nLogs go to {boot.logs}/."
    )


def _ask(question: str, is_agreed: bool) -> None:
    try:
        if is_agreed or click.confirm(question, err=True):
            return
    except click.Abort:
        output.say("")
    output.say("Nothing was done. To go on without being asked, pass --yes.")
    sys.exit(1)


def _prepare_stores(boot: Boot, public_url: str, data: Path) -> None:
    open_store(public_url).check_usable(data)
    private = open_private(boot.private_store, public_url, data)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(boot.wheel.content)
        private.upload(Path(file.name), boot.wheel_key, silent)


def _print(machines: Sequence[Machine]) -> None:
    rows = [(m.id, m.state, m.instance_type, m.started, m.backfill, m.share) for m in machines]
    output.print_table(("machine", "state", "type", "started", "backfill", "share"), rows, right=[])
