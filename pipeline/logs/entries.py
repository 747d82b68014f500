"""What a log says. It may go to a hosted service, so text gets in only from where it is safe."""

import errno
import os
import re
import socket
import traceback
from datetime import UTC, datetime

import msgspec

from netstrata.pipeline.core.errors import NetstrataError

# These write their messages about servers and stores, and never see the content of an input.
_SAFE_MODULES = re.compile(
    r"netstrata\.pipeline\.(core\.http|stores\.(s3|s3_session|s3_conditions|publish|index))"
)
_WITHHELD = "Its text may quote an input, and is only in the command's own output."
_HIDDEN = re.compile(
    r"""(?<!\w)b?'(?:[^'\\\n]|\\.)*'|(?<!\w)b?"(?:[^"\\\n]|\\.)*"  # what a message quotes
    |[^\s/]+@|(?<=\S)\?\S+                                         # a URL's password and query
    |(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w)                       # addresses
    |(?<![\w:])(?:(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]*::[0-9a-f:]+)(?!\w)
    |(?<![0-9a-f])[0-9a-f]{40}(?![0-9a-f])                         # a bridge's fingerprint
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TEXT_LIMIT = 600  # so that an entry fits into one datagram


def entry(event: str, **fields: object) -> str:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    where = {"time": time, "host": socket.gethostname(), "pid": os.getpid()}
    return msgspec.json.encode(where | {"event": event} | fields).decode()


def hidden(text: str) -> str:
    return _HIDDEN.sub("[…]", text.encode(errors="replace").decode())[:_TEXT_LIMIT]


def about(error: BaseException, has_public_inputs: bool) -> dict[str, str]:
    """Always its kind and its place in netstrata's code, and its text where that is safe."""
    frames = [
        (f.f_globals.get("__name__", ""), n) for f, n in traceback.walk_tb(error.__traceback__)
    ]
    module, line = next((f for f in reversed(frames) if f[0].startswith("netstrata.")), ("", 0))
    cause = error.__cause__ or error
    if isinstance(error, NetstrataError) and (has_public_inputs or _SAFE_MODULES.fullmatch(module)):
        text = hidden(str(error))
    elif isinstance(cause, OSError) and cause.errno in errno.errorcode:
        text = os.strerror(cause.errno or 0)
    else:
        text = _WITHHELD
    return {"error": type(error).__name__, "at": f"{module}:{line}", "message": text}
