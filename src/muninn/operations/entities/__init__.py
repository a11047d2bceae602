"""The graph of entities and their relations."""
