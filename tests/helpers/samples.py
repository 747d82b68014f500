"""One valid document of each kind, with single lines changed, and archives of them."""

import hashlib
import lzma
from pathlib import Path

from netstrata.pipeline.demo import write_tar

BRIDGES, BROKER = "bridge-extra-infos-2022-10", "snowflakes-2022-10"
FINGERPRINT = "0123456789ABCDEF0123456789ABCDEF01234567"

_DESCRIPTOR = {
    "extra-info": f"example {FINGERPRINT}",
    "published": "2022-10-10 18:00:00",
    "write-history": "2022-10-10 12:00:00 (86400 s) 1000,2000",
    "read-history": "2022-10-10 12:00:00 (86400 s) 3000,4000",
    "dirreq-stats-end": "2022-10-10 06:00:00 (86400 s)",
    "dirreq-v3-reqs": "ru=64,us=24",
    "dirreq-v3-resp": "ok=104,not-found=0",
    "transport": "obfs4",
    "bridge-stats-end": "2022-10-10 06:00:07 (86400 s)",
    "bridge-ips": "ir=16",
    "bridge-ip-versions": "v4=16,v6=8",
    "bridge-ip-transports": "<OR>=8,obfs4=40",
}
_WINDOW = {
    "snowflake-stats-end": "2022-10-10 12:00:00 (86400 s)",
    "snowflake-ips": "US=60,NA=30,??=10",
    "snowflake-ips-total": "100",
    "snowflake-ips-standalone": "20",
    "snowflake-ips-webext": "70",
    "snowflake-idle-count": "800",
    "client-denied-count": "24",
    "client-restricted-denied-count": "16",
    "client-unrestricted-denied-count": "8",
    "client-snowflake-match-count": "400",
    "snowflake-ips-nat-restricted": "100",
}


def _lines(usual, changes):
    lines = usual | {name.replace("_", "-"): value for name, value in changes.items()}
    return "".join(f"{name} {value}\n" for name, value in lines.items() if value is not None)


def descriptor(**changes):
    """`bridge_ips="ru=8"` changes or adds a line, and `bridge_ips=None` removes it."""
    text = _lines(_DESCRIPTOR, changes)
    digest = hashlib.sha1(text.encode()).hexdigest().upper()
    return f"@type bridge-extra-info 1.3\n{text}router-digest {digest}\n"


def window(**changes):
    return f"@type snowflake-stats 1.0\n{_lines(_WINDOW, changes)}"


def loose(name, *records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes("".join(records).encode("latin-1"))
    return Path(name)


def archive(name, *records):
    """Records are texts, or members as the generators in `pipeline.demo` make them."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    members = [
        (f"{path.name.partition('.')[0]}/0/0/{number:040x}", record.encode("latin-1"))
        if isinstance(record, str)
        else record
        for number, record in enumerate(records)
    ]
    with lzma.open(path, "wb", preset=0) if path.suffix == ".xz" else path.open("wb") as file:
        write_tar(file, members)
    return path


def relay_descriptor(**changes):
    """Signed, and with none of a bridge's lines unless they are asked for."""
    own = {name: None for name in _DESCRIPTOR if name.startswith(("bridge-", "transport"))}
    history = {"dirreq-write-history": "2022-10-10 12:00:00 (86400 s) 500,600"}
    return (
        f"@type extra-info 1.0\n{_lines(_DESCRIPTOR | own | history, changes)}router-signature\n"
        "-----BEGIN SIGNATURE-----\nAAAA\n-----END SIGNATURE-----\n"
    )


def consensus(*entries, hour=0):
    return (
        "@type network-status-consensus-3 1.0\nnetwork-status-version 3\nvote-status consensus\n"
        f"valid-after 2022-10-01 {hour:02}:00:00\nfresh-until 2022-10-01 {hour + 1:02}:00:00\n"
        f"{''.join(entries)}directory-footer\ndirectory-signature {FINGERPRINT} {FINGERPRINT}\n"
        "-----BEGIN SIGNATURE-----\nAAAA\n-----END SIGNATURE-----\n"
    )
