"""Each space's index in RAM, and the rows of it that one search may use."""
