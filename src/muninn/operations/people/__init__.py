"""One person across identifiers and channels."""
