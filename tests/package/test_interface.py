import asyncio
import inspect
import threading

import pytest
from support import ids, python

from muninn import AsyncMemory, InvalidInput, Memory, NotFound, Unavailable


def test_importing_the_package_loads_no_library():
    assert python("import sys, muninn; print({'numpy', 'pydantic'} & set(sys.modules))") == "set()\n"


def test_methods_describe_themselves():
    assert list(inspect.signature(Memory.recall).parameters)[:3] == ["self", "query", "limit"]
    assert "cursor" not in inspect.signature(Memory.records).parameters
    assert "best first" in Memory.recall.__doc__
    assert inspect.iscoroutinefunction(AsyncMemory.recall)


def test_async_memory_is_the_same_awaited(url):
    async def main():
        async with AsyncMemory(url) as memory:
            jo = memory.agent("a").person("jo")
            saved = await asyncio.gather(*(jo.remember(f"Note {n} on herons") for n in range(20)))
            assert len(await jo.recall("herons", limit=20)) == 20
            assert (
                {record.id async for record in jo.records()}
                == set(ids(await jo.records()))
                == set(ids(saved))
            )
            with pytest.raises(NotFound):
                await memory.get("missing")
            with pytest.raises(InvalidInput):
                await memory.remember("")
            await memory.check()

    asyncio.run(main())


def test_with_no_url_the_store_is_in_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MUNINN_DATA_DIR", str(tmp_path / "new" / "folder"))
    with Memory() as memory:
        memory.remember("A note")
    assert (tmp_path / "new" / "folder" / "memory.db").stat().st_mode & 0o777 == 0o600


def test_a_store_in_memory_is_private_to_its_handle():
    with Memory(":memory:") as one, Memory(":memory:") as other:
        one.remember("A note")
        assert (len(one.recall("note")), len(other.recall("note"))) == (1, 0)


def test_only_the_handle_that_opened_a_store_closes_it(url):
    memory = Memory(url)
    with memory.agent("a") as agent:
        agent.remember("A note")
    assert len(agent.recall("note")) == 1
    memory.close()
    memory.close()
    with pytest.raises(Unavailable, match="closed"):
        agent.recall("note")


def test_a_dropped_handle_leaves_no_thread(tmp_path):
    before = threading.active_count()
    Memory(tmp_path / "memory.db").stats()
    assert threading.active_count() <= before
