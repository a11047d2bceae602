import re

from muninn.store.migrate import MIGRATIONS

EXPORTED = """
    settings spaces records lineage ghosts retractions holds extractions conversations usage links profiles candidates
    import_marks
"""
LEFT_OUT = """
    muninn tenants feeds log counts totals checkpoints allowances audit audit_chains working matchings receipts
    replies placements api_keys event_clocks
"""


def test_every_table_is_exported_or_left_out_on_purpose():
    """A new table belongs in `operations/exchange/exporting.py`, or among what docs/import.md says an export lacks."""
    schema = "".join(migration.read_text("utf-8") for migration in MIGRATIONS)
    assert set(re.findall(r"CREATE TABLE (\w+)", schema)) == set((EXPORTED + LEFT_OUT).split())
