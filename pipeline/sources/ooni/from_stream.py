"""Rows from a day's sanitised stream, so that its database can hold nothing that it does not."""

from collections.abc import Iterable

import msgspec

from netstrata.pipeline.sources.ooni import rows
from netstrata.pipeline.sources.ooni.documents import split_lines
from netstrata.pipeline.sources.ooni.stage import Staged, Tallies, staged


def stream_rows(blocks: Iterable[bytes], day: str, tallies: Tallies) -> Iterable[Staged]:
    for line in map(msgspec.json.decode, split_lines(blocks)):
        if line["record_type"] == "header":
            report = rows.report(line)
            yield "reports", (day, *report)
        elif line["record_type"] == "entry":
            yield staged(
                day, rows.measurement(report[0], line["position"], line["test_name"], line)
            )
        else:
            tallies[day, None] += line["entries"] + len(line["rejects"])
            for reject in line["rejects"]:
                place = f"{line['report_filename']}, line {reject['line']}"
                yield "rejects", (day, place, reject["reason"], "")
