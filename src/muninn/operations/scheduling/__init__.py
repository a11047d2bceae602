"""Running the jobs of all the other operations: on request, and on background threads."""
