"""The SMORN-VII benchmark: tasks a to e on any record."""
