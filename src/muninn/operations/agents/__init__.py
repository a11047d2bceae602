"""What an agent's runtime keeps beside its records: journals, routines, notes and items."""
