"""Graphs in WebGraph's compressed format: reading inputs, ordering nodes, writing and asking."""
