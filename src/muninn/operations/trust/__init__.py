"""Where records came from, how far they are trusted, withdrawing them, and legal holds on them."""
