"""A model's "yesterday" is that of the configured zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from muninn import Memory
from muninn.tools import TOOLS
from muninn.tools.place import place_in


# At any hour, the date in one of these is not UTC's.
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_yesterday(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("MUNINN_TIMEZONE", zone)
    with Memory(str(tmp_path / "m.db"), background=False) as memory:
        TOOLS["remember"](place_in(memory), {"content": "The boiler broke", "at": "yesterday"})
        (record,) = memory.records()
    assert record.at.astimezone(ZoneInfo(zone)).date() == datetime.now(ZoneInfo(zone)).date() - timedelta(
        days=1
    )
