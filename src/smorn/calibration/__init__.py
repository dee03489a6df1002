"""Which transmitters need calibrating: the on-line monitoring practice of EPRI TR-104965."""
