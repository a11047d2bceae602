"""Training the models in `muninn.search.learned`, for `train.py`. docs/ranking.md gives the method."""
