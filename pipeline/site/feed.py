"""Events as an Atom feed (RFC 4287)."""

from datetime import date, timedelta
from urllib.parse import urlencode
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl

from netstrata.pipeline.analysis.events import words
from netstrata.pipeline.site.package import PAGE, About

ENTRIES = 200  # the newest

_AROUND = timedelta(30)  # an event's link shows so many days before and after it


def atom(events: pl.DataFrame, about: About, last_day: date) -> bytes:
    """An entry keeps its id while its event goes on, and equal events give equal bytes."""
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    newest = events.sort("date", descending=True, maintain_order=True).head(ENTRIES)
    updated = max(newest["last"], default=last_day)
    _fill(feed, about.id, f"{about.title}: drops and rises", updated, about.address(PAGE))
    SubElement(SubElement(feed, "author"), "name").text = about.author or about.title
    for event in newest.iter_rows(named=True):
        line = [event[name] for name in ("signal", "bridges", "country", "transport", "event")]
        view = {"country": event["country"]} if event["country"] else {}
        view |= {"from": event["date"] - _AROUND, "to": min(event["last"] + _AROUND, last_day)}
        entry = SubElement(feed, "entry")
        _fill(
            entry,
            uuid5(NAMESPACE_URL, repr((about.id, line, str(event["date"])))).urn,
            f"{'[made up] ' * about.is_made_up}{words.headline(event)}",
            event["last"],
            f"{about.address(PAGE)}#{urlencode(view)}",
        )
        SubElement(entry, "published").text = _time(event["date"])
        summary = f"{words.duration(event).capitalize()}. {words.details(event)}"
        SubElement(entry, "summary").text = summary
        for term in filter(None, [event["event"], event["country"], event["reading"]]):
            SubElement(entry, "category", term=term)
    indent(feed)
    content: bytes = tostring(feed, "utf-8", xml_declaration=True)
    return content + b"\n"


def _fill(element: Element, id: str, title: str, updated: date, link: str) -> None:
    for name, text in (("id", id), ("title", title), ("updated", _time(updated))):
        SubElement(element, name).text = text
    SubElement(element, "link", href=link)


def _time(day: date) -> str:
    return f"{day}T00:00:00Z"
