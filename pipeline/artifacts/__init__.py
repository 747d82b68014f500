"""Dumps, manifests, their verification and merging. Nothing here knows a source."""
