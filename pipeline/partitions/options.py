"""The options that a source declares. Flags and Luigi parameters are made from these."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from netstrata.pipeline.core.errors import UsageError


@dataclass(frozen=True)
class Option:
    """Its task parameter has the same name, with `_` for `-`."""

    name: str  # as typed after `--`
    metavar: str = ""  # what its value is called in the help. Without one, it is a switch
    help: str = ""
    default: str = ""
    # The one spelling of a value, which must be its own spelling too. It is applied before Luigi
    # sees the value, so it can hide what was typed. Raises `UsageError`.
    spelt: Callable[[str], str] = str
    shown: Callable[[str], str] = str  # a stored value as messages give it
    groups: str = ""  # the section of the configuration whose names stand for values
    envvar: str | None = None
    names_file: bool = False  # the identity has the file's SHA-256, and `parse` gets its path
    is_stored: bool = True  # not so where it shapes the partition's inputs, which say it all
    stores_blank: bool = False  # a manifest has it even when it is empty, as format 1 did
    narrows: bool = False  # it chooses among good records, so it may leave none
    picks_source: bool = False  # with a range and no input, it is as good as naming its source

    @property
    def parameter(self) -> str:
        return self.name.replace("-", "_")

    def spell(self, text: str, groups: Mapping[str, str]) -> str:
        if groups:
            known = {name.lower(): members for name, members in groups.items()}
            text = re.sub(r"[^\s,;]+", lambda word: known.get(word[0].lower(), word[0]), text)
        return text if self.names_file or text in ("", self.default) else self.spelt(text)

    def check(self, text: str) -> None:
        if text and self.names_file:
            if not Path(text).is_file():
                raise UsageError(f"{text} is not a file, and --{self.name} needs one.")
            self.spelt(text)

    def difference(self, built: str, asked: str) -> str:
        """How a partition was built, and what to pass for the same again."""
        flag = f"--{self.name}"
        if not built:
            return f"without {flag}. Leave that out"
        if not self.metavar:
            return f"with {flag}. Pass that"
        if self.names_file:
            return f"with the {flag} file whose SHA-256 is {built}. Pass that file"
        built, asked = self.shown(built), self.shown(asked) or "without"
        return f"with {flag} {built}, not {asked}. Pass {flag} {built}"
