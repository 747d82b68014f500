"""One module for each function at the top of the `netstrata` package."""

from os import PathLike

Place = str | PathLike[str]
