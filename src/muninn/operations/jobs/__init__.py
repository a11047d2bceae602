"""Work on stored records that no caller waits for. `scheduling` runs it."""
