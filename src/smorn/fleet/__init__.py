"""Many assets, fitted and checked with one command."""
