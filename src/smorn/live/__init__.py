"""Watching a running plant: its sources, the durable state, and the web server."""
