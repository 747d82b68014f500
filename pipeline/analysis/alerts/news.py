"""What has not been told yet: the difference between the data and the journal."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import count
from typing import Any

from netstrata.pipeline.analysis.alerts.journal import Alert, Status
from netstrata.pipeline.analysis.events import words
from netstrata.pipeline.analysis.events.crowds import NEAR
from netstrata.pipeline.analysis.events.listing import Findings, findings
from netstrata.pipeline.analysis.events.series import EVENTS, remarks
from netstrata.pipeline.analysis.events.signal import Reporter, offered
from netstrata.pipeline.analysis.series import feeds
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources import registry

RECENT_DAYS = 90  # of the data. Without a range, an event that ended before them is history
LATE_DAYS = 4  # publishers are up to three days behind when all is well

Event = Mapping[str, Any]

_LINE = ("signal", "bridges", "country", "transport", "event")


def news(query: Query, journal: Sequence[Alert], today: date) -> list[Alert]:
    check_filters(query)
    everything = feeds.days(Query(query.catalog), ())
    found = findings(query, everything)
    latest = list({alert.id: alert for alert in journal}.values())
    asked = query.days or Days(everything.end - RECENT_DAYS * DAY, everything.end)
    reporters = [*offered("reporters", query), *_sources(query, today)]
    new = [*_of_events(found, latest, asked), *_of_silences(reporters, latest)]
    ids, mark = count(len(latest) + 1), "[made up] " * query.catalog.is_made_up()
    for alert in new:
        alert.id, alert.told, alert.text = alert.id or next(ids), today, mark + alert.text
    return new


def check_filters(query: Query) -> None:
    for name in query.filters.keys() - {each.name for each in EVENTS.filters}:
        taken = ", ".join(f"--{each.name}" for each in EVENTS.filters)
        raise UsageError(f"--{name} does not apply to alerts, whose filters are {taken}.")


def caveats(query: Query) -> list[str]:
    """Why a first run may be silent though something has happened."""
    found = findings(query, feeds.days(Query(query.catalog), ()))
    if not found.signals:
        return ["Not judged: there are no figures of users, so no drop or rise can be told."]
    return remarks(found.unjudged.filter("is_whole"))


def _of_events(found: Findings, latest: Sequence[Alert], asked: Days) -> Iterator[Alert]:
    events = found.events.to_dicts()
    told = [each for each in latest if each.event and each.event["signal"] in found.signals]
    earlier = _matched(events, told)
    for index, event in enumerate(events):
        status: Status = "began" if event["ongoing"] else "ended"
        before = earlier.get(index)
        is_asked = event["date"] <= asked.last and event["last"] >= asked.first
        if before.status != status if before else is_asked:
            yield _about(event, status, before)
    for alert in told:
        is_gone = alert.status == "began" and alert not in earlier.values()
        if is_gone and not any(_takes_in(event, alert) for event in events):
            yield _about({**(alert.event or {}), "date": alert.date}, "withdrawn", alert)


def _matched(events: Sequence[Event], told: Sequence[Alert]) -> dict[int, Alert]:
    """By index, the alert that told of each event. Late reports may have moved its first day."""

    def is_same(event: Event, alert: Alert) -> bool:
        assert alert.event
        last, near = date.fromisoformat(str(alert.event["last"])), timedelta(NEAR)
        overlaps = event["date"] <= last + near and event["last"] >= alert.date - near
        return overlaps and all(event[name] == alert.event[name] for name in _LINE)

    pairs = [
        (abs(event["date"] - alert.date), index, number)
        for index, event in enumerate(events)
        for number, alert in enumerate(told)
        if is_same(event, alert)
    ]
    matched: dict[int, int] = {}
    for _, index, number in sorted(pairs):
        if index not in matched and number not in matched.values():
            matched[index] = number
    return {index: told[number] for index, number in matched.items()}


def _takes_in(event: Event, alert: Alert) -> bool:
    """Whether it is the same change, which has since shown in more countries or transports."""
    assert alert.event
    return (
        (event["signal"], event["event"]) == (alert.event["signal"], alert.kind)
        and abs(event["date"] - alert.date).days <= NEAR
        and all(
            None in (event[name], alert.event[name]) or event[name] == alert.event[name]
            for name in ("country", "transport")
        )
    )


def _about(event: Event, status: Status, before: Alert | None) -> Alert:
    headline = words.headline(event)
    if status == "withdrawn":
        text = f"Withdrawn: {headline} since {event['date']}. Later reports do not bear it out."
    elif status == "ended" and before:
        text = f"Ended: {headline} {words.duration(event)}."
    else:
        text = f"{headline} {words.duration(event)}. {words.details(event)}"
    return Alert(
        id=before.id if before else 0,
        kind=event["event"],
        status=status,
        text=text,
        told=date.min,
        subject=words.subject(event),
        date=event["date"],
        event={name: round(v) if isinstance(v, float) else v for name, v in event.items()},
    )


def _sources(query: Query, today: date) -> Iterator[Reporter]:
    """A range that is over asks about the past, where nothing more is to arrive."""
    due = today - timedelta(LATE_DAYS)
    if query.days and query.days.last < due:
        return
    for name in query.catalog.sources:
        source, held = registry.source_named(name), query.catalog.of(name)
        if (source.is_continuous or source.part("signals")) and any(each.days for each in held):
            last = max(each.days.last for each in held if each.days)
            yield Reporter(f"the source {name}", last, is_silent=last < due)


def _of_silences(reporters: Sequence[Reporter], latest: Sequence[Alert]) -> Iterator[Alert]:
    ongoing = {each.subject: each for each in latest if each.status == "began" and not each.event}
    for name, last, is_silent in reporters:
        before = ongoing.get(name)
        if is_silent != bool(before):
            yield Alert(
                id=before.id if before else 0,
                kind="silence",
                status="began" if is_silent else "ended",
                text=f"Stopped: nothing has come from {name} since {last}."
                if is_silent
                else f"Ended: {name} is reporting again, up to {last}.",
                told=date.min,
                subject=name,
                date=last,
            )
