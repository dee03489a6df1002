"""What smorn stores, field by field, and how each older format becomes the present one. See ``docs/formats.md``."""
