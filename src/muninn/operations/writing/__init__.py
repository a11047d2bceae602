"""Storing, changing and removing records."""
