"""A site's `datapackage.json`, as Frictionless Data specifies it. It is the site's manifest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from netstrata.pipeline.analysis.series.columns import Column
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.manifest import Identity
from netstrata.pipeline.core.times import ranges_text
from netstrata.pipeline.stores import publish, releases

FORMAT = 1
KEY, PAGE, FEED = "datapackage.json", "index.html", "events.atom"

_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "html": "text/html",
    "atom": "application/atom+xml",
}
_CREATIVE_COMMONS = re.compile(r"CC ?(0|BY(?:-[A-Z]{2})*) (\d\.\d)")

Json = dict[str, Any]


@dataclass(frozen=True)
class About:
    id: str  # a URN that stays with the site
    title: str
    author: str
    url: str  # where the public finds it, if that is known
    is_made_up: bool

    def address(self, key: str) -> str:
        return f"{self.url}/{key}" if self.url else key


def resource(folder: Path, key: str, description: str, licence: str = "") -> Json:
    found, format = digest(folder / key), Path(key).suffix[1:]
    return {
        "name": Path(key).stem if format == "csv" else Path(key).name,
        "path": key,
        "description": description,
        "type": "file",
        "format": format,
        "mediatype": _MEDIA_TYPES[format],
        "bytes": found.size,
        "hash": f"sha256:{found.sha256}",
        **({"licenses": _licences(licence)} if licence else {}),
    }


def table(series: Series, query: Query, sources: Iterable[str]) -> Json:
    """What the CSV of a series has besides, once the query has been answered."""
    notes = list(dict.fromkeys(query.notes.remarks))
    if withheld := query.notes.withheld:
        notes.append(f"Withheld: {ranges_text(withheld)}, whose reports are still arriving.")
    return {
        "type": "table",
        "encoding": "utf-8",
        "dialect": {"delimiter": ","},
        "sources": [{"title": name} for name in sources],
        "schema": {"fields": list(map(_field, series.columns(query)))},
        "notes": notes,
    }


def encode(
    about: About,
    days: Days,
    resources: list[Json],
    partitions: Iterable[Identity],
    release_names: Iterable[str],
    recipe: str,
) -> bytes:
    licences = {each["title"]: each for one in resources for each in one.get("licenses", ())}
    credit = " ".join(f"{title}." for title in licences)
    cited = [about.author, about.title, f"Daily figures for {days.first} to {days.last}", about.url]
    package = {
        "name": re.sub(r"[^a-z0-9]+", "-", about.title.lower()).strip("-") or "netstrata",
        "id": about.id,
        "title": about.title,
        "description": "Daily series, worked out by netstrata from the dumps beside them. A day "
        "with no row is unknown, and not zero. Only an empty cell is missing: NA is Namibia.",
        **({"homepage": about.url} if about.url else {}),
        **({"contributors": [{"title": about.author, "role": "author"}]} if about.author else {}),
        "citation": f"{'. '.join(filter(None, cited))}. Data: {credit}",
        "licenses": list(licences.values()),
        "sources": [
            {"title": each.partition, "path": publish.identity_key(each)} for each in partitions
        ],
        "releases": [{"name": name, "path": releases.key(name)} for name in release_names],
        "resources": resources,
        "netstrata": {"format": FORMAT, "recipe": recipe},
    }
    return msgspec.json.format(msgspec.json.encode(package)) + b"\n"


def _field(column: Column) -> Json:
    unit = {"unit": column.unit} if column.unit else {}
    return {"name": column.name, "type": column.type, "description": column.description, **unit}


def _licences(text: str) -> list[Mapping[str, str]]:
    """From credits such as `CC0 1.0, from the Tor Project`, with semicolons between them."""
    found = []
    for title in text.split("; "):
        if match := _CREATIVE_COMMONS.match(title):
            terms, version = match.groups()
            name = f"CC{'' if terms == '0' else '-'}{terms}-{version}"
            page = "publicdomain/zero" if terms == "0" else f"licenses/{terms.lower()}"
            path = f"https://creativecommons.org/{page}/{version}/"
            found.append({"name": name, "path": path, "title": title})
        else:
            found.append({"name": "other", "title": title})
    return list(found)
