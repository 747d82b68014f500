"""The call of `netstrata run` that `launch` hands to other machines."""

import tempfile
from collections.abc import Sequence
from typing import Any

import click

from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.core.times import is_asked, period_range
from netstrata.pipeline.launch.shares import Backfill
from netstrata.pipeline.logs.syslog import server_at
from netstrata.pipeline.partitions.remote import start_run
from netstrata.pipeline.sources import registry
from netstrata.pipeline.stores import SOLE_PUBLISHER
from netstrata.tasks import logs
from netstrata.tasks.cli import options, output
from netstrata.tasks.cli.commands.run import run
from netstrata.tasks.cli.engine import incomplete
from netstrata.tasks.wrappers import Run

EXAMPLE = "netstrata launch -- run --months 2012-01..2015-12 --to s3://BUCKET/PREFIX"
_OF_THIS_MACHINE = ("inputs", "data", "offline", "scheduler", "dry_run")


def parse(words: Sequence[str]) -> tuple[Backfill, Run]:
    """Options are passed on as tasks spell them, so what was typed reaches no boot script."""
    if not words or words[0] != "run":
        raise UsageError(f"Give the run after --, as in: {EXAMPLE}")
    context = run.make_context("netstrata run", list(words[1:]))
    given = options.those_given(**context.params)
    _refuse_local(context)
    task = Run(**{name: given[name] for name in given if hasattr(Run, name)})
    periods = period_range(task.months, task.days)
    if not periods or not task.to.startswith("s3://"):
        raise UsageError(f"The machines need a range and a bucket, as in: {EXAMPLE}")
    if task.to.endswith(SOLE_PUBLISHER):
        raise UsageError("Several machines will publish, so leave out --sole-publisher.")
    if not task.fetches:
        raise UsageError(
            "The machines have no local files. Give --months, or --days with --country."
        )
    declared = [*registry.build_options(), *registry.fetch_options()]
    values = task.values(declared)
    content = {
        "to": task.to,
        "source": ",".join(each.name for each in task.asked().sources),
        **{
            o.name: values[o.name] if o.metavar else True
            for o in declared
            if values[o.name] != o.default
        },
    }
    manner = {
        "drop-raw": True,
        "replace": task.replace,
        "strict": task.strict,
        "compression-level": task.compression_level,
        "workers": given.get("workers"),
        "log": _log(given.get("log")),
    }
    return Backfill(_flags(content), _flags(manner), tuple(periods)), task


def _refuse_local(context: click.Context) -> None:
    files = [each.parameter for each in registry.build_options() if each.names_file]
    for name in (*_OF_THIS_MACHINE, *files):
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            what = "INPUT" if name == "inputs" else f"--{name.replace('_', '-')}"
            if context.params[name]:
                raise UsageError(f"The machines cannot use {what}. Leave it out after `run`.")


def _log(typed: str | None) -> str | None:
    if typed and not server_at(typed):
        raise UsageError("Each machine saves its own log, so --log can only be syslog://HOST:PORT.")
    return destination if server_at(destination := typed or logs.configured()) else None


def _flags(values: dict[str, Any]) -> tuple[str, ...]:
    return tuple(
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in values.items()
        if value
    )


def unfinished(task: Run, periods: Sequence[str]) -> tuple[list[str], list[str]]:
    """The periods that the store lacks, as far as can be told from here, and any problems."""
    with tempfile.TemporaryDirectory() as empty:  # as each machine's data folder is
        start_run()
        try:
            found = (fresh := task.like(Run, data=empty)).plan()
        except UsageError:
            raise
        except NetstrataError as error:
            output.say(f"{error} The machines will find out what is complete.")
            return list(periods), []
        waiting = {each.subject() for each in incomplete(fresh.tasks(found))}
    lacking = {each.period for each in found.shares if str(each) in waiting or task.replace}
    return [p for p in periods if any(is_asked(each, [p]) for each in lacking)], found.problems
