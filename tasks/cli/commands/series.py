"""`netstrata series`."""

import sys
from typing import Any

import click

from netstrata.tasks.cli import filters, options


@click.command()
@click.argument("name")
@filters.choice
@filters.rows
@options.as_json
def series(name: str, as_json: bool, **choice: Any) -> None:
    """Print a daily series as CSV.

    \b
    Chosen bridges    userstats-bridge-transport-multi, userstats-bridge-combined-multi,
                      bandwidth-multi
    Snowflake broker  proxy-type, proxy-nat-type, proxy-country, client-match, client-polls
    All bridges       userstats-bridge-country, userstats-bridge-transport,
                      userstats-bridge-version, userstats-bridge-combined
    OONI              ooni-reports-by-country, ooni-verdicts, ooni-mismatches
    Drops and rises   events

    \b
    netstrata series userstats-bridge-combined-multi --months 2022-09..2022-11 --country ir
    netstrata series bandwidth-multi --days 2022-10-04 --by-instance
    """
    from netstrata.pipeline.export.datasets import of_series
    from netstrata.pipeline.export.formats import write_csv, write_json
    from netstrata.tasks.queries import make_query

    dataset = of_series(name, query := make_query(**choice))
    (write_json if as_json else write_csv)(dataset, sys.stdout.buffer)
    sys.stdout.flush()
    filters.require_months(query, dataset.sources)
