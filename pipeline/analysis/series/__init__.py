"""Daily figures from built databases. Nothing here starts a build or changes a database.

A `View` works out one calendar month from the databases that touch it, and `months` keeps the
result. `definitions` names the series that users can ask for.
"""
