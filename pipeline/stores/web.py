"""A store that a plain web server hands out."""

from pathlib import Path

from netstrata.pipeline.core import http
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, NotFound
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.stores.store import Denied, Mirror, Stored


class WebMirror(Mirror):
    def __init__(self, url: str) -> None:
        super().__init__(http.base_url(url))

    def sizes(self, prefix: str = "") -> dict[str, int]:
        raise Denied(f"{self.place('index.json')} does not exist, so this is no netstrata store.")

    def read(self, key: str, limit: int) -> Stored | None:
        try:
            return Stored(http.read(self.place(key), limit), version="")
        except NotFound:
            return None
        except DamagedError as error:
            raise NetstrataError(f"{self.place(key)} is refused: {error}.") from error

    def download(self, key: str, part: Path, size: int, progress: Progress) -> None:
        http.download(self.place(key), part, size, progress)
