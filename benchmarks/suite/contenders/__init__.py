"""Muninn, its peers and the floors, each behind the same few calls, in a process of its own."""
