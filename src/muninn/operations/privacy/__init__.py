"""Erasure and its receipts, legal holds, and encryption."""
