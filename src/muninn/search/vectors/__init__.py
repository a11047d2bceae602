"""The vectors of an index, and the four ways to propose the passages that are nearest to a query."""
