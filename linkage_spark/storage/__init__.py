"""All reading and writing. Tables go through Spark, and small files through fsspec."""
