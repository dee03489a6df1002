"""The files of a SMORN-VII submission."""
