"""Compressing, publishing and getting graphs. `steps.py` has the DAG."""
