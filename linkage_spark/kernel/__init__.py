"""The work done on executors: Arrow in, Arrow out. Nothing here knows about Spark."""
