"""Erasure and its receipts, and encryption."""
