"""The commands that run the pipeline."""

from pathlib import Path
from typing import Any

import click

from tasks.cli import options


@click.command()
@options.data("netstrata-demo")
def demo(data: str) -> None:
    """Run the whole path on made-up archives, offline."""
    from pipeline.demo import write_archives
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Run

    click.echo("All data in this demo is made up. It says nothing about Tor's users.\n", err=True)
    folder = Path(data)
    archives = tuple(map(str, write_archives(folder / "archives")))
    built, store = folder / "data", folder / "store"
    parameters: dict[str, Any] = {"inputs": archives, "data": str(built), "to": str(store)}
    run_and_report(Run(**parameters))
    click.echo(
        f"\nThe databases are in {built}, and the published dumps in {store}. Try:\n"
        f"  netstrata status --data {built}\n"
        f"  netstrata verify {store}",
        err=True,
    )


@click.command()
@options.building
def build(workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any) -> None:
    """Add archives, loose files or folders to monthly SQLite databases.

    \b
    netstrata build bridge-extra-infos-2022-10.tar.xz
    netstrata build recent/ metrics.log --bridges snowflake
    """
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Build

    run_and_report(Build(**parameters), workers, scheduler, as_json)


@click.command()
@options.building
@options.to
@click.option(
    "--compression-level",
    type=click.IntRange(1, 19),
    metavar="N",
    help="zstd's level for dumps, 1 to 19.",
)
def run(workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any) -> None:
    """Build, dump and verify, and upload when a store is given.

    With no INPUT, this finishes every partition of the data folder.

    \b
    netstrata run archives/ --to s3://my-bucket/tor
    netstrata run --months 2022-09..2022-11 --to /srv/datasets
    """
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Run

    run_and_report(Run(**parameters), workers, scheduler, as_json)
