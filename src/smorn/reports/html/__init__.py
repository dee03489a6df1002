"""Pages that are one file, open offline and print well."""
