"""A store's `index.json`, which names its partitions for readers who cannot list it."""

import random
import re
import time

import msgspec

from netstrata.pipeline.core import manifest
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.stores.store import Denied, Mirror, Overtaken, Store, Stored

KEY = "index.json"
FORMAT = 1

_SIZE_LIMIT = 64 << 20
_TRIES = 30
_FAULTS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_MANIFEST_KEY = re.compile(rf"[a-z0-9-]+/[a-z0-9-]+{re.escape(manifest.SUFFIX)}")


class _Versioned(msgspec.Struct):
    format: int


class _Index(_Versioned):
    manifests: list[str]


def manifest_keys(mirror: Mirror) -> list[str]:
    try:
        keys = list(mirror.sizes())
    except Denied:
        if not (stored := mirror.read(KEY, _SIZE_LIMIT)):
            raise
        keys = _decode(mirror, stored)
    return sorted(filter(_MANIFEST_KEY.fullmatch, keys))


def is_there(mirror: Mirror) -> bool:
    try:
        stored = mirror.read(KEY, _SIZE_LIMIT)
        return bool(stored and msgspec.json.decode(stored.content, type=_Versioned))
    except (NetstrataError, *_FAULTS):
        return False


def add(store: Store, key: str) -> None:
    for tries_left in reversed(range(_TRIES)):
        stored = store.read(KEY, _SIZE_LIMIT)
        keys = _decode(store, stored) if stored else manifest_keys(store)
        if stored and key in keys:
            return
        try:
            content = msgspec.json.format(msgspec.json.encode(_Index(FORMAT, sorted({*keys, key}))))
            store.write(KEY, content + b"\n", replaces=stored)
            return
        except Overtaken:
            if not tries_left:
                raise
            time.sleep(random.uniform(0, 0.3))


def _decode(mirror: Mirror, stored: Stored) -> list[str]:
    try:
        found = msgspec.json.decode(stored.content, type=_Versioned).format
        manifest.refuse_newer(mirror.place(KEY), found, FORMAT)
        return msgspec.json.decode(stored.content, type=_Index).manifests
    except _FAULTS as error:
        raise NetstrataError(
            f"{mirror.place(KEY)} is not the index of a store ({error})."
        ) from error
