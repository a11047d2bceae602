"""Watching and steering a tenant: its audit, events, keys, settings and counts."""
