"""Reading records and facts: by id, by a question, and as text for a prompt."""
