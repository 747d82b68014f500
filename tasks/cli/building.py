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
    from tasks.cli.reading import demo_report
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Run

    click.echo("All data in this demo is made up. It says nothing about Tor's users.\n", err=True)
    folder = Path(data)
    archives = tuple(map(str, write_archives(folder / "archives")))
    built, store = folder / "data", folder / "store"
    run_and_report(Run(**options.given(inputs=archives, data=str(built), to=str(store))))
    report = demo_report(built, folder / "report.html")
    click.echo(
        f"\nThe databases are in {built}, and the published dumps in {store}. Try:\n"
        f"  netstrata series events --data {built}\n"
        f"  netstrata status --data {built}\n"
        f"  netstrata verify {store}\n"
        f"\nOpen the report in a browser: {report}",
        err=True,
    )


@click.command()
@options.building
def build(workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any) -> None:
    """Add archives, loose files or folders to SQLite databases.

    \b
    netstrata build bridge-extra-infos-2022-10.tar.xz
    netstrata build recent/ metrics.log --bridges snowflake
    netstrata build --months 2024-01..2024-06 --source snowflakes
    netstrata build --days 2024-01-01..2024-01-31 --country ir
    """
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Build

    run_and_report(Build(**options.given(**parameters)), workers, scheduler, as_json)


@click.command()
@options.building
@options.to
@click.option("--to-private", metavar="STORE", help="Another store, for OONI's raw streams.")
@options.compression_level
def run(workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any) -> None:
    """Build, dump and verify, and upload when a store is given.

    With no INPUT, this fetches --months from CollecTor, or else finishes the data folder.

    \b
    netstrata run archives/ --to s3://my-bucket/tor
    netstrata run --months previous..current --drop-raw --to /srv/datasets
    """
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Run

    run_and_report(
        Run(**options.given(**parameters, shared=bool(scheduler))), workers, scheduler, as_json
    )


@click.command()
@click.argument("store")
@options.data()
@options.selection
@options.scheduling
@options.as_json
def pull(workers: int | None, scheduler: str | None, as_json: bool, **parameters: Any) -> None:
    """Download, verify and restore published partitions.

    STORE is s3://BUCKET/PREFIX, a folder, or the URL of a web server's copy of one.

    \b
    netstrata pull s3://their-bucket/tor --months 2024-01..2024-06
    netstrata pull https://example.org/tor --source snowflakes
    """
    from tasks.cli.runner import run_and_report
    from tasks.wrappers import Pull

    run_and_report(Pull(**parameters), workers, scheduler, as_json)
