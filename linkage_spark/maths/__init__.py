"""The statistics, in NumPy and SciPy. Nothing here knows about Spark."""
