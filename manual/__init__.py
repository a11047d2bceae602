"""Builds the manual's site. The pages are in docs/; the references in them are generated here, from the code."""
