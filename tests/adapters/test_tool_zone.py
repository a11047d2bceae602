"""A model's "yesterday" is that of the store's zone, also on a remote handle."""

from contextlib import nullcontext
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from muninn import Memory
from muninn.tools import TOOLS
from muninn.tools.declaration import place_in


# At any hour, the date in one of these is not UTC's.
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
@pytest.mark.parametrize("is_remote", [False, True])
def test_yesterday(tmp_path, host, zone, is_remote):
    memory = Memory(tmp_path / "m.db", background=False, config={"timezone": zone})
    with memory, host.client(memory) if is_remote else nullcontext(memory) as handle:
        TOOLS["remember"](place_in(handle), {"content": "The boiler broke", "at": "yesterday"})
        TOOLS["remember"](place_in(handle), {"content": "The boiler was serviced"})
        asked = {"queries": ["boiler"], "since": "today", "until": "today"}
        today = TOOLS["recall"](place_in(handle), asked).text
        record = next(iter(handle.records()))
    yesterday = datetime.now(ZoneInfo(zone)).date() - timedelta(days=1)
    assert record.at.astimezone(ZoneInfo(zone)).date() == yesterday
    assert "serviced" in today and "broke" not in today
