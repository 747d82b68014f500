"""Users who come and go, as bridges report them and as Tor Metrics publishes them."""

from random import Random

from tests.helpers.figures import date, report
from tests.helpers.metrics import download

DAYS = range(1, 81)
USUAL = {"ru": 20_000, "ir": 10_000, "us": 5_000, "de": 5_000, "na": 30}


def reports(change=lambda day, country: 1, days=DAYS, usual=USUAL, **options):
    random = Random(1)
    for day in days:
        counts = {c: n * change(day, c) * random.uniform(0.9, 1.1) for c, n in usual.items()}
        yield report(day, **{c: round(n) for c, n in counts.items()}, **options)


def during(first, last, factor, where=("ir",)):
    return lambda day, country: factor if first <= day <= last and country in where else 1


def published(
    kind, factor, countries=("ir", "ru", "us"), days=range(1, 51), frac=lambda day: 60, **name
):
    ranges = ",," * (kind == "relay")
    rows = (
        f"{date(day)},{code},{round(2000 * factor(day, code))}{ranges},{frac(day)}"
        for day in days
        for code in countries
    )
    return download(f"{kind}-country", *rows, **name)
