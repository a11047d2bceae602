"""A store on several databases."""
