"""Rows from a day's sanitised stream, so that its database can hold nothing that it does not."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from netstrata.pipeline.core.times import DAY, to_text
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.ooni import names, rows, sanitise, verdicts
from netstrata.pipeline.sources.ooni.documents import split_lines

_LONGEST_REPORT = 30 * DAY


class _Line(verdicts.Results):
    record_type: str
    input: Any = None
    test_start_time: Any = None
    test_started: Any = None
    test_runtime: Any = None
    verdict: Any = None
    blocking_score: Any = None
    transport: Any = None
    distributor: Any = None
    bridge_hashed_fingerprint: Any = None


_LINE = msgspec.json.Decoder(_Line)


def stream_rows(blocks: Iterable[bytes]) -> Iterator[tuple[str, Row]]:
    for text in split_lines(blocks):
        line = _LINE.decode(text)
        if line.record_type == "header":
            header, position = msgspec.json.decode(text), 0
            yield "reports", (report := rows.report(header))
        elif line.record_type == "entry":
            position += 1
            yield "measurements", _measurement(line, header, report[0], position)
        else:
            for reject in msgspec.json.decode(text)["rejects"]:
                place = f"{header['report_filename']}, line {reject['line']}"
                yield "rejects", (place, reject["reason"], "")


def _measurement(line: _Line, header: sanitise.Fields, report: int, position: int) -> Row:
    start = header["start_time"]
    own = names.seconds(line.test_start_time or line.test_started) or start
    time = to_text(int(own if -DAY < own - start < _LONGEST_REPORT else start))
    is_judged = header["test_name"] in verdicts.TESTS
    hashed, runtime = line.bridge_hashed_fingerprint, rows.number(line.test_runtime)
    input = None if hashed else sanitise.text(line.input)
    outcome = rows.outcome(line)
    return rows.identified(
        (
            *(report, position, time, runtime, hashed or input),
            *((line.verdict, line.blocking_score) if is_judged else (None, None)),
            *outcome,
            sanitise.text(line.transport or line.transport_name),
            sanitise.text(line.distributor),
            hashed,
        ),
        # Not what --bridge-db adds, so that a longer list completes a row and does not repeat it.
        identity=(report, position, time, runtime, input, *outcome),
    )
