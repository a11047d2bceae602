"""The SQL of each table, or of each kind of question about one."""
