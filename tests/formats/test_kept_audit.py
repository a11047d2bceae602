"""Release 0.1.0 kept the audit of reads for ever, so no upgrade deletes any of it."""

import pytest
from formats.test_formats import set_clock, unpacked  # noqa: F401 - the fixture applies here too

from muninn import Memory
from muninn.cli import main


@pytest.mark.parametrize("kind", ["plain", "postgres"])
def test_the_first_format_keeps_its_audit_of_reads_until_asked_and_so_does_a_copy(
    kind, tmp_path, request, wait
):
    url, copied = unpacked("v1", kind, tmp_path, request), str(tmp_path / "copied.db")
    with Memory(url, background=False) as memory:
        memory.flush()
    assert main(["copy", "--url", url, "--to", copied]) == 0
    wait(days=400)
    for each in (url, copied):
        with Memory(each, background=False) as memory:
            reads = list(memory.admin.audit(kind="read"))
            memory.flush()
            assert reads and list(memory.admin.audit(kind="read")) == reads
            memory.admin.configure(audit={"keep_days": 90})
            memory.flush()
            assert list(memory.admin.audit(kind="read")) == []
