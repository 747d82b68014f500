"""Charts of the series, for any source.

A source's `charts` module lists `Section`s, each of which adds `Chart`s to a `Report`. A chart says
what to draw, and `page` and `figure` each draw it.
"""
