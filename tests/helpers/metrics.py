"""Files as Tor Metrics' website writes them, and a stand-in for that website."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from netstrata.pipeline.core.times import between
from tests.helpers.servers import Server, running

HEADERS = {
    "relay-country": "date,country,users,lower,upper,frac",
    "bridge-country": "date,country,users,frac",
    "bridge-transport": "date,transport,users,frac",
    "bridge-version": "date,version,users,frac",
    "bridge-combined": "date,country,transport,low,high,frac",
}
_DAILY = {
    "relay-country": [",{0}00,,,60", "ir,{0}0,900,2000,60", "ru,{0}5,900,2000,60"],
    "bridge-country": [",{0}0,80", "ir,{0},80", "ru,{0},80"],
    "bridge-transport": ["!<OR>,{0}0,80", "<OR>,{0},80", "obfs4,{0}0,80"],
    "bridge-version": ["v4,{0}0,80", "v6,{0},80"],
    "bridge-combined": ["ir,obfs4,90,{0},80", "ru,obfs4,80,{0},80"],
}


def text(kind, *rows):
    url = f"https://metrics.torproject.org/userstats-{kind}.csv"
    lines = ["#", "# The Tor Project", "#", f"# URL: {url}", "#", HEADERS[kind], *rows]
    return "".join(f"{line}\n" for line in lines)


def download(kind, *rows, name=None):
    path = Path(name or f"userstats-{kind}.csv")
    path.write_text(text(kind, *rows))
    return path


def rows_of(kind, first, last, users=123):
    return [f"{day},{row.format(users)}" for day in between(first, last) for row in _DAILY[kind]]


class MetricsServer(Server):
    users = 123

    def answer(self, request, _body):
        url = urlsplit(request.path)
        kind, asked = url.path.removeprefix("/userstats-").removesuffix(".csv"), parse_qs(url.query)
        if kind not in HEADERS:
            return 404, {}, b""
        rows = rows_of(kind, asked["start"][0], asked["end"][0], self.users)
        return 200, {}, text(kind, *rows).encode()


@contextmanager
def serving_metrics():
    with running(MetricsServer()) as server:
        yield server.url
