"""A scan as the text of DNS records, which massdns and dig print."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from netstrata.pipeline.sources.rdns.columns import because
from netstrata.pipeline.sources.rdns.formats import NO_RECORD, RECORD
from netstrata.pipeline.sources.rdns.terms import Reason

_LAST_ALIAS = re.compile(rb"^[^\n]*\sCNAME\s[^\n]*\n(?:[^\n]*\s(?:CNAME|PTR)\s[^\n]*\n)*\Z", re.M)
_ANSWER_BYTES = 4096


def whole_answers(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same lines, with no alias in another block than the names that it leads to."""
    held = b""
    for block in blocks:
        block = held + block
        alias = _LAST_ALIAS.search(block, max(0, len(block) - _ANSWER_BYTES))
        held = alias[0] if alias else b""
        yield block[: len(block) - len(held)]
    yield held


def read(block: bytes) -> tuple[pl.DataFrame, int]:
    lines = pl.Series("text", block.decode(errors="replace").split("\n")[:-1], pl.String)
    text, name, kind, data = map(pl.col, ("text", "1", "2", "3"))
    records = lines.to_frame().with_row_index("line").filter(~text.str.contains(NO_RECORD))
    records = records.select("line", text.str.extract_groups(RECORD)).unnest("text")
    # The holder of a small block is given its names through an alias, which comes just before.
    owner = name.str.to_lowercase()
    is_aliased = (kind.shift() == "CNAME") & (data.str.to_lowercase().shift() == owner)
    goes_on = (is_aliased | (owner == owner.shift())).fill_null(False)
    names = records.select(
        "line",
        address=pl.when(~goes_on).then(name.fill_null("")).forward_fill(),
        hostname=data,
        reason=pl.when(name.is_null())
        .then(because(Reason.MALFORMED))
        .when(kind != "PTR")
        .then(because(Reason.NOT_PTR)),
    )
    return names, len(lines)
