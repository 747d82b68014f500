"""The build options that change a source's rows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError


@dataclass(frozen=True)
class Option:
    """Its task parameter has the same name, with `_` for `-`."""

    name: str  # as typed after `--`
    default: str = ""
    spelt: Callable[[str], str] = str  # the one spelling of a typed value; raises `UsageError`
    shown: Callable[[str], str] = str  # a stored value as messages give it
    names_file: bool = False  # the identity has the file's SHA-256, and `parse` gets its path
    is_stored: bool = True  # not so where it shapes the partition's inputs, which say it all

    def check(self, text: str) -> None:
        if text and self.names_file and not Path(text).is_file():
            raise UsageError(f"{text} is not a file, and --{self.name} needs one.")
        if text:
            self.spelt(text)

    def difference(self, built: str, asked: str) -> str:
        """How a partition was built, and what to pass for the same again."""
        flag = f"--{self.name}"
        if not built:
            return f"without {flag}. Leave that out"
        if self.names_file:
            return f"with the {flag} file whose SHA-256 is {built}. Pass that file"
        built, asked = self.shown(built), self.shown(asked) or "without"
        return f"with {flag} {built}, not {asked}. Pass {flag} {built}"
