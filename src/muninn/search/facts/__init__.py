"""Each space's facts and entities in RAM, and what one reader knows of them."""
