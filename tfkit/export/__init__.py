"""A model's graphs from raw input: run in this process, written as an export, opened again."""
