"""Ids that follow from what a row is, so that they agree between months and between machines.

The low 31 bits are a time and the high ones come from a hash of the instance. An instance's rows
thus lie together in order of time, which makes inserting cheap and dumps small.
"""

from hashlib import sha256

EPOCH = 1_104_537_600  # 2005-01-01; the first bridges ran in 2007
END_OF_TIME = EPOCH + (1 << 31)  # in 2073

# In the order of their numbers within an id.
_TYPES = (
    "dirreq-stats",
    "bridge-stats",
    "read-history",
    "write-history",
    "dirreq-read-history",
    "dirreq-write-history",
)


def instance_hash(nickname: str, fingerprint: str) -> int:
    return int.from_bytes(sha256(f"{nickname} {fingerprint}".encode()).digest()[:4])


def descriptor_base(instance: int) -> int:
    """Add `published` to get a descriptor's id."""
    return (instance << 31) - EPOCH


def interval_base(instance: int, type_name: str, length: int) -> int:
    """Add the interval's end to get its id.

    Adding the length to the hash costs no bits, and still parts one instance's intervals that end
    together.
    """
    prefix = ((instance >> 3) + length) % (1 << 29)
    return (prefix << 34 | _TYPES.index(type_name) << 31) - EPOCH
