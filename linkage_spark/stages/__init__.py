"""The steps of a linkage: DataFrame in, DataFrame out. Nothing here reads or writes files."""
