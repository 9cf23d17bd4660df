"""The order of the stages, and the runs that they make."""
