"""Small loopback servers that can be told to misbehave."""

import base64
import hashlib
import http.client
import json
import lzma
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

CUT, DROP = "cut the body", "do it, but drop the answer"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        line = f"{self.command} {self.path} {self.headers.get('Range', '')}".strip()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.take_fault(line, self.headers)
        if callable(fault):
            fault, _ = None, fault()
        if isinstance(fault, int):
            code = {403: "AccessDenied", 503: "SlowDown"}.get(fault, "Fault")
            status, headers, content = fault, {}, f"<Error><Code>{code}</Code></Error>".encode()
        else:
            status, headers, content = self.server.answer(self, body)
        self.close_connection = True
        if fault != DROP:
            with suppress(OSError):
                self.send_response_only(status)
                for name, value in (
                    {"Content-Length": len(content)} | headers | {"Connection": "close"}
                ).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if fault == CUT else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = []  # (pattern, fault), each used once: a status, CUT, DROP or a call to make first
        self.requests, self.signed = [], []
        self._lock = threading.Lock()

    def take_fault(self, line, headers):
        with self._lock:
            self.requests.append(line)
            self.signed += [line] * ("Authorization" in headers)
            for entry in self.faults:
                if re.search(entry[0], line):
                    self.faults.remove(entry)
                    return entry[1]
        return None

    def count(self, pattern):
        return sum(bool(re.search(pattern, line)) for line in self.requests)


class FileServer(Server):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.has_ranges = Path(folder).absolute(), True

    def answer(self, request, _body):
        path = self.folder / urlsplit(request.path).path.lstrip("/")
        if not path.is_file():
            return 404, {}, b""
        wanted = self.has_ranges and re.fullmatch(r"bytes=(\d+)-", request.headers.get("Range", ""))
        return (
            (206, {}, path.read_bytes()[int(wanted[1]) :])
            if wanted
            else (200, {}, path.read_bytes())
        )


class Relay(Server):
    def __init__(self, target):
        super().__init__()
        self.target = urlsplit(target).netloc

    def answer(self, request, body):
        connection = http.client.HTTPConnection(self.target)
        connection.request(request.command, request.path, body, dict(request.headers))
        answer = connection.getresponse()
        headers = {
            k: v
            for k, v in answer.getheaders()
            if k.lower() not in ("transfer-encoding", "connection")
        }
        content = answer.read()
        connection.close()
        return answer.status, headers, content


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def write_index(root):
    """CollecTor's index of a folder, as far as netstrata reads it."""

    def describe(path):
        content = path.read_bytes()
        entry = {
            "path": path.name,
            "size": len(content),
            "sha256": base64.b64encode(hashlib.sha256(content).digest()).decode(),
        }
        if times := re.findall(rb"^(?:published|snowflake-stats-end) (.{16})", content, re.M):
            first, last = min(times).decode(), max(times).decode()
            kind = content.partition(b"\n")[0].removeprefix(b"@type ").decode()
            entry |= {
                "types": [kind],
                "first_published": first,
                "last_published": last,
                "last_modified": last,
            }
        return entry

    def folder(path):
        inside = sorted(path.iterdir())
        return {
            "path": path.name,
            "files": [describe(each) for each in inside if each.is_file()],
            "directories": [
                folder(each) for each in inside if each.is_dir() and each.name != "index"
            ],
        }

    Path(root, "index").mkdir(exist_ok=True)
    Path(root, "index", "index.json.xz").write_bytes(
        lzma.compress(json.dumps(folder(Path(root))).encode(), preset=0)
    )
