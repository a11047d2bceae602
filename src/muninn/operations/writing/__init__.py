"""Storing, changing and removing records.

`remember.store` is the write, top to bottom. Its stages are in `drafts`, `analysis`, `screening` and `commit`.
"""
