"""Whose network an address is in, from the reverse DNS scans that were built.

A few addresses are asked of SQLite one by one, and many of arrays in memory. Polars and NumPy are
imported only for the arrays, as they take longer to load than a lookup may.
"""
