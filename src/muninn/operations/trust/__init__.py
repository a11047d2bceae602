"""Where records came from, how far they are trusted, and withdrawing them."""
