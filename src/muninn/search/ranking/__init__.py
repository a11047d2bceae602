"""From a query to its best rows. `ranker` has the stages, and `signals` has what they weigh."""
