"""Telling people of each event once, and of reports that have stopped."""
