"""The `netstrata` command. Commands import what they need when they run, to keep `--help` quick."""

import configparser
import sys
from typing import Any

import click

from pipeline.errors import NetstrataError, UsageError, explained
from pipeline.version import VERSION
from tasks.cli import building, datasets, intake, interrupts, lookup, reading, upkeep


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        interrupts.handle()
        try:
            with explained("netstrata"):
                return super().invoke(ctx)
        except configparser.Error as error:  # Luigi reads its configuration as it is imported
            cause = " ".join(str(error).split())
            if r"\ufeff" in cause:
                cause = "it starts with a byte-order mark. Save it as UTF-8 without one."
            raise click.ClickException(f"Luigi's configuration cannot be read: {cause}") from error
        except NetstrataError as error:
            if isinstance(error.__cause__, BrokenPipeError):
                raise error.__cause__ from None  # click ends quietly on it
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, UsageError) else 1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        building.demo,
        building.build,
        building.run,
        building.pull,
        intake.intake,
        datasets.merge,
        datasets.carve,
        reading.series,
        reading.report,
        reading.export,
        lookup.lookup,
        upkeep.verify,
        upkeep.status,
        upkeep.clean,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="netstrata")
def main() -> None:
    """Turn network-measurement archives into small, verified, mergeable SQLite datasets.

    Start with `netstrata demo`. The exit status is 0 when all that was asked for is complete, 1
    when something is not, and 2 for a wrong call.
    """
