"""The two databases, behind `store.database`."""
