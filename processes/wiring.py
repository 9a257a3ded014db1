"""Plugs this app into the core."""
