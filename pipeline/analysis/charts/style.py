"""What the page and the figures have in common: colours, signs, names and limits."""

from functools import cache
from importlib import resources
from typing import NamedTuple

# The first are Okabe and Ito's, and most others Paul Tol's: colour-blind readers tell them apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31"),
    *("#332288", "#999933", "#882255", "#44aa99", "#ee3377", "#117733", "#aa4499", "#000000"),
    *("#ee8866", "#8899cc", "#bb1111", "#66cc33", "#7755ee", "#005566", "#ccbb44", "#aaaaaa"),
)
DASHES = ((), (6, 3), (8, 2, 2, 2), (3, 2), (12, 3), (8, 2, 2, 2, 2, 2), (3, 6), (12, 3, 5, 3))

LINES_SHOWN = 8
COUNTRIES_SHOWN = 6  # until some are picked
SQUEEZED = 0.1  # a chart that would fill less of the common time axis gets its own

MADE_UP = "All data here is made up. It says nothing about Tor's users."
WITHHELD = "Withheld while its reports are still arriving:"


class Shade(NamedTuple):
    least: float  # share of a day
    colour: str
    name: str


SHADES = (
    Shade(0, "#e4e6e9", "no data"),
    Shade(0.001, "#ee9246", "partly covered"),
    Shade(0.995, "#6ba7d1", "fully covered"),
)


class MarkStyle(NamedTuple):
    sign: str
    colour: str


MARKS = {
    "drop": MarkStyle("▼", "#b2182b"),
    "rise": MarkStyle("▲", "#00704f"),
    "own": MarkStyle("◆", "#5b3f9e"),
    "change": MarkStyle("■", "#566573"),
}


def country_name(code: str) -> str:
    return _country_names().get(code, code.upper())


@cache
def _country_names() -> dict[str, str]:
    table = resources.files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    rows = (row.split("\t") for row in table.splitlines() if not row.startswith("#"))
    others = {"??": "Unknown country", "zz": "Unknown country", "xk": "Kosovo"}
    return {code.lower(): name for code, name in rows} | others
