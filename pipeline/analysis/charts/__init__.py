"""Charts of the series. A `Chart` says what to draw; `page` and `figure` each draw it."""
