"""The steps of compressing a graph, as plain functions from files to files."""

from netstrata.pipeline.graphs.steps import (
    extracting,
    finishing,
    node_properties,
    ordering,
    writing,
)

__all__ = ["extracting", "finishing", "node_properties", "ordering", "writing"]
