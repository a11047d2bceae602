"""Proposing rows from a space that is too large to scan whole."""
