"""From a query to its best rows. `ranker` is the way in, and `signals` is what it weighs."""
