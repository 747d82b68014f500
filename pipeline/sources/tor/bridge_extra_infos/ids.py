"""Moved to `extra_infos.ids`."""

from netstrata.pipeline.sources.tor.extra_infos.ids import END_OF_TIME, EPOCH

__all__ = ["END_OF_TIME", "EPOCH"]
