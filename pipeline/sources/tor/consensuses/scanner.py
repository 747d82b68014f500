"""Reading consensuses: how many relays each lists as running, in all and by flag."""

import re
from collections import Counter

import msgspec

from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.entries import NOT_RUNNING, Document, EntryScanner
from netstrata.pipeline.sources.tor.lines import Unreadable

FIRST_KEYWORD = "network-status-version"
OTHER_KIND = (
    "a vote or a consensus of microdescriptors, and we read the plain consensuses of CollecTor's "
    "relay-descriptors/consensuses"
)

_FLAG = re.compile(r"[A-Za-z][A-Za-z0-9]{0,19}")
_SPELLINGS = {
    flag.lower(): flag
    for flag in """
    Authority BadDirectory BadExit Exit Fast Guard HSDir MiddleOnly Named NoEdConsensus Running
    Stable StaleDesc Sybil Unnamed V2Dir V3Dir Valid
    """.split()  # noqa: SIM905
}


class Consensus(msgspec.Struct, array_like=True):
    valid_after: str
    fresh_until: str
    relays: int
    running: int
    flags: list[tuple[str, int]]  # of the relays that are running


class ConsensusScanner(EntryScanner):
    noun = "relay"
    first_keyword = FIRST_KEYWORD
    footer = re.compile(r"\n[ \t]*+directory-(footer|signature)\s", re.I)
    known = frozenset(
        """
        bandwidth-weights client-versions consensus-method contact dir-source directory-footer
        directory-signature fresh-until known-flags network-status-version package params
        recommended-client-protocols recommended-relay-protocols required-client-protocols
        required-relay-protocols server-versions shared-rand-current-value
        shared-rand-previous-value valid-after valid-until vote-digest vote-status voting-delay
        """.split()  # noqa: SIM905
    )

    def summary(self, identity: str, address: str, flags: str) -> str:
        return flags if " running " in f" {flags.lower()} " else NOT_RUNNING

    def take(self, document: Document) -> None:
        def only(keyword: str) -> str:
            if len(found := document.frame.get(keyword, [])) != 1:
                raise Unreadable(f"the consensus does not have exactly one {keyword} line")
            return found[0]

        if FIRST_KEYWORD not in document.frame:
            raise Unreadable("text that belongs to no consensus")
        if only(FIRST_KEYWORD) not in ("3", "3 ns") or only("vote-status").lower() != "consensus":
            raise Unreadable(OTHER_KIND)
        if "directory-signature" not in document.frame:
            raise Unreadable("the consensus has no directory-signature line, so it is cut short")
        begin, end = only("valid-after"), only("fresh-until")
        if lines.time("valid-after", begin) >= lines.time("fresh-until", end):
            raise Unreadable("fresh-until: the time is not after valid-after")

        flags: Counter[str] = Counter()
        for line, relays in Counter(document.entries).items():
            for flag in {_SPELLINGS.get(word.lower(), word) for word in line.split()}:
                flags[flag] += relays
        counts = sorted(each for each in flags.items() if _FLAG.fullmatch(each[0]))
        consensus = Consensus(begin, end, len(document.entries), flags["Running"], counts)
        self.keep(begin, msgspec.msgpack.encode(consensus))
