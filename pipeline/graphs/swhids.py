"""Software Heritage's names, `swh:1:TYPE:HASH`, and their 22 bytes in `.node2swhid.bin`."""

import numpy as np

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.inputs.input import TYPES
from netstrata.pipeline.graphs.texts import Texts

SIZE = 22
ORIGIN = list(TYPES).index("ori")
_PREFIXES = np.array([list(f"swh:1:{short}:".encode()) for short in TYPES], np.uint8)


def to_records(names: Texts) -> Array:
    rows = names.packed()[0].reshape(-1, 50)
    records = np.ones((len(rows), SIZE), np.uint8)
    for number, prefix in enumerate(_PREFIXES):
        records[(rows[:, 6] == prefix[6]) & (rows[:, 8] == prefix[8]), 1] = number
    hashes = bytes.fromhex(rows[:, 10:].tobytes().decode())
    records[:, 2:] = np.frombuffer(hashes, np.uint8).reshape(-1, 20)
    return records


def to_names(records: Array) -> Texts:
    if (records[:, 0] != 1).any() or (records[:, 1] >= len(TYPES)).any():
        raise DamagedError("a node in it is of no known type")
    digits = np.frombuffer(records[:, 2:].tobytes().hex().encode(), np.uint8).reshape(-1, 40)
    return Texts.of_rows(np.hstack([_PREFIXES[records[:, 1]], digits]))


def type_bits(records: Array) -> bytes:
    """`.node2type.bin`."""
    return as_words(np.unpackbits(records[:, 1:2], axis=1, count=3, bitorder="little"), "<i8")


def as_words(bits: Array, form: str) -> bytes:
    """Bits from the low end of 64-bit words."""
    packed = np.packbits(bits, bitorder="little").tobytes()
    return np.frombuffer(packed + bytes(-len(packed) % 8), "<i8").astype(form).tobytes()
