"""Daily figures from built databases. Nothing here starts a build or changes a database.

A `View` works out one calendar month from the databases that touch it, and `months` keeps the
result. A source's `series` module declares each `Series` that users can ask for, its `filters`
module the options that choose rows, and `definitions` gathers them.
"""
