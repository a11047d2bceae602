"""What the scripts and the suite share."""
