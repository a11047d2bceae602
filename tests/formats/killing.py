"""Open a store again and again, and kill the process one statement later each time, until its migration is done.

The arguments are the store's URL, and its configuration as JSON. It prints how many kills left the store in each stage.
"""

import itertools
import json
import os
import signal
import sys
from collections import Counter
from contextlib import closing

import apsw

from muninn import Memory
from muninn.model.settings import StorageSettings
from muninn.store.drivers import open_database


def stage_of(url):
    with closing(open_database(url, StorageSettings())) as database:
        ((format, stale_slots),) = database.query("SELECT format, stale_slots FROM muninn", {})
    return f"format {format}" + ", stale slots" * stale_slots


def open_until(last_step, url, config):
    """A step is a statement of SQLite, or the start or the end of an exchange with PostgreSQL."""
    steps = itertools.count()

    def step(*_):
        if next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return True

    def on_exchange(frame, event, _):
        if event in ("call", "return") and frame.f_code.co_name in ("send", "run_script"):
            step()

    if "://" in url:
        sys.setprofile(on_exchange)
    else:
        apsw.connection_hooks.append(lambda connection: connection.set_exec_trace(step))
    Memory(url, config=config, background=False)


def is_killed(last_step, url, config):
    if (child := os.fork()) == 0:
        open_until(last_step, url, config)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), status
    return status != 0


def main(url, config):
    Memory(":memory:", config=config, background=False).close()  # so that no child imports anything
    kills, stage, last_step = Counter(), stage_of(url), 0
    while is_killed(last_step, url, config):
        before, stage = stage, stage_of(url)
        kills[stage] += 1
        last_step = last_step + 1 if stage == before else 0
    print(json.dumps(kills))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
