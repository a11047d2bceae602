"""The work that no caller waits for."""
