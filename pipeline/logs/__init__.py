"""The log of a run: a line of JSON for each start and end, to a file or a syslog server."""
