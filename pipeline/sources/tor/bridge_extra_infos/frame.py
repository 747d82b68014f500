"""The lines around a descriptor's statistics: who published it, when, and that it is whole."""

import re

from netstrata.pipeline.sources.tor.lines import TIME, Unreadable, tidy

NOT_SANITISED = (
    "a relay's descriptor or an unsanitised one, and only CollecTor's bridge descriptors, "
    "whose fingerprints are hashed, are safe to store"
)
KEYWORDS = ("extra-info", "published", "router-digest", "router-signature")

# `NICKNAME FINGERPRINT`, the time of publication, the other lines, and where they start.
Frame = tuple[str, str, str, int]

_INSTANCE = r"[A-Za-z0-9]{1,19} [0-9A-Fa-f]{40}"
_DIGEST = r"[0-9A-Fa-f]{40}"
_HEAD = re.compile(
    rf"extra-info ({_INSTANCE})\n(?:master-key-ed25519 .*\n)?published ({TIME})\n", re.ASCII
)
_TAIL = re.compile(rf"(?:\nrouter-digest-sha256 .*)?\nrouter-digest {_DIGEST}\n?")
_TAIL_LENGTH = 130
_FORMS = {
    "extra-info": (_INSTANCE, "a nickname and a fingerprint"),
    "published": (TIME, "YYYY-MM-DD HH:MM:SS"),
    "router-digest": (_DIGEST, "40 hex digits"),
}


def usual(record: str) -> Frame | None:
    """The frame of a descriptor that starts and ends as CollecTor writes them."""
    if head := _HEAD.match(record):
        end = record.find("\nrouter-digest", max(head.end(), len(record) - _TAIL_LENGTH))
        if end >= 0 and _TAIL.fullmatch(record, end):
            return head[1], head[2], record[head.end() : end], head.end()
    return None


def any_order(record: str) -> Frame:
    """The frame of any descriptor. Its other lines come tidied, each still at its line number."""
    lines = [tidy(line) for line in record.split("\n")]
    found = {name: [rest for keyword, rest in lines if keyword == name] for name in KEYWORDS}
    if not found["extra-info"]:
        raise Unreadable("text that belongs to no bridge descriptor")
    if found["router-signature"]:
        raise Unreadable(NOT_SANITISED)
    for keyword, (form, wanted) in _FORMS.items():
        if not found[keyword]:
            raise Unreadable(f"the descriptor has no {keyword} line, so it may be cut short")
        if len(found[keyword]) > 1:
            raise Unreadable(f"the descriptor has more than one {keyword} line")
        if not re.fullmatch(form, found[keyword][0], re.ASCII):
            raise Unreadable(f"{keyword}: expected {wanted}")
    body = "\n".join(
        "" if keyword in KEYWORDS or keyword.startswith("@") else f"{keyword} {rest}"
        for keyword, rest in lines
    )
    return found["extra-info"][0], found["published"][0], body, 0
