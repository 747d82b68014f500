"""SQL over a data folder. DuckDB runs it, on Parquet copies of the tables that it names."""
