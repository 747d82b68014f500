"""Moved to `extra_infos.statements`."""

from netstrata.pipeline.sources.tor.extra_infos.statements import HISTORIES

__all__ = ["HISTORIES"]
