"""The small models that search is built on, and their weights. `make fit` trains them."""
