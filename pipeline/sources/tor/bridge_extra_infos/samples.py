"""A sample of descriptors, kept for verification.

The lowest draws stay, and a draw follows from the instance and its time of publication. So the
sample is the same however the input is split or ordered, and ties are drawn together.
"""

from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

import msgspec

from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor.bridge_extra_infos.statements import READ
from netstrata.pipeline.sources.tor.lines import tidy

SIZE = 512
GROUP = "samples"
TRIM = f"""
    DELETE FROM samples
    WHERE draw > (SELECT DISTINCT draw FROM samples ORDER BY draw LIMIT 1 OFFSET {SIZE - 1})
"""
# Stands for a descriptor with a bad line. Its text must not be published, and it may win a tie.
WITHHELD = ""

# Only lines whose form was checked: any other could hold an address.
_KEPT = READ | {"extra-info", "published"}

_Drawn = dict[int, set[str]]


class Sampler:
    def __init__(self) -> None:
        self._drawn: _Drawn = defaultdict(set)
        self._highest = 1 << 32

    def offer(self, instance: int, published: str, record: str, has_bad_line: bool) -> None:
        draw = crc32(published.encode(), instance)
        if draw <= self._highest:
            self._drawn[draw].add(WITHHELD if has_bad_line else record)
            if len(self._drawn) >= 2 * SIZE:
                self._drawn = defaultdict(set, _lowest(self._drawn))
                self._highest = max(self._drawn)

    def drain(self) -> bytes:
        drawn = {draw: set(map(_kept_lines, texts)) for draw, texts in _lowest(self._drawn).items()}
        self._drawn.clear()
        return msgspec.msgpack.encode(drawn)


def rows(contents: Iterable[bytes]) -> list[Rows]:
    drawn: _Drawn = defaultdict(set)
    for content in contents:
        for draw, texts in msgspec.msgpack.decode(content, type=_Drawn).items():
            drawn[draw] |= texts
    lowest = _lowest(drawn)
    return [("samples", [(draw, text) for draw in lowest for text in sorted(lowest[draw])])]


def _lowest(drawn: _Drawn) -> _Drawn:
    return {draw: drawn[draw] for draw in sorted(drawn)[:SIZE]}


def _kept_lines(record: str) -> str:
    lines = map(tidy, record.split("\n"))
    return "".join(f"{keyword} {rest}\n" for keyword, rest in lines if keyword in _KEPT)
