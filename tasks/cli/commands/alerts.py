"""`netstrata alerts`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from netstrata.tasks.cli import filters, options


@click.command(cls=filters.WithChartFilters)
@filters.choice
@click.option("--webhook", metavar="URL", help="Also post each alert here.  [or NETSTRATA_WEBHOOK]")
@click.option("--name", default="", metavar="NAME", help="Tells apart jobs with the same filters.")
@click.option("--today", metavar="DAY", help="Judge lateness as on this day, to replay the past.")
@options.as_json
def alerts(webhook: str | None, as_json: bool, **parameters: Any) -> None:
    """Print the events and silences that are not yet told, for cron.

    Each is printed when it can first be told, and again when it ends.

    \b
    netstrata alerts --country ir,ru
    """
    import msgspec

    from netstrata.pipeline.analysis.alerts import delivery
    from netstrata.pipeline.analysis.alerts.journal import Alert
    from netstrata.tasks import alerts as tasks
    from netstrata.tasks.cli.engine import execute

    def show(alert: Alert) -> None:
        click.echo(msgspec.json.encode(alert).decode() if as_json else alert.text)

    with _variable(tasks.WEBHOOK_VARIABLE, webhook):
        task = tasks.Alerts(**options.those_given(**parameters))
        query, journal, _ = task.query(), task.journal(), task.day()  # refuse a wrong call as one
        if query.filters:
            from netstrata.pipeline.analysis.alerts.news import check_filters

            check_filters(query)
        if url := tasks.webhook():
            delivery.webhook_host(url)
        outcome = execute([task])
    if journal.exists():
        delivery.Channel(journal, "printed").carry(show, lambda _: True)
    for remark in outcome.remarks:
        click.echo(remark, err=True)
    outcome.raise_problems()
    if query.days:
        from netstrata.pipeline.analysis.events.listing import note_unbuilt

        note_unbuilt(query)
        filters.conclude(query)


@contextmanager
def _variable(name: str, value: str | None) -> Iterator[None]:
    before = os.environ.get(name, "")
    os.environ[name] = value or before
    try:
        yield
    finally:
        os.environ[name] = before
