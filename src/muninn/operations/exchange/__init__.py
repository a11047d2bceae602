"""Data that leaves or enters a store: exports, imports, copies and backups."""
