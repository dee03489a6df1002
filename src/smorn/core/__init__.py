"""What every other layer shares: errors, records and arrays."""
