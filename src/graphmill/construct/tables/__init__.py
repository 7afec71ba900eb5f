"""Reading CSV and Parquet tables as pieces of Arrow batches, the same for every engine."""
