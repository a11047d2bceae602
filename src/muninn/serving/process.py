"""Running the server: one worker in this process, several under its supervision, or a temporary one in a child."""

import asyncio
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from ipaddress import ip_address
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from prometheus_client.multiprocess import mark_process_dead

from muninn.api.memory import Memory
from muninn.api.transport import LocalTransport, is_server
from muninn.config import default_store_url
from muninn.model.errors import InvalidInput, MuninnError, Unavailable
from muninn.model.records import Frozen
from muninn.model.settings import SecuritySettings, Settings
from muninn.operations.oversight.keys import first_operator_key
from muninn.serving import console
from muninn.serving.listening import listen
from muninn.serving.logs import fields, json_logs, log
from muninn.serving.metrics import SHARED_FOLDER
from muninn.serving.worker import Plan, Worker, reloaded
from muninn.store.store import Store

_RELOAD = getattr(signal, "SIGHUP", None)
_RESTART_PAUSE = 1.0
"""Seconds before replacing a worker that died while starting, so that a lasting fault causes no tight loop."""
_SHUTDOWN_TIMEOUT = 15
"""The seconds that a worker has, after the drain, to store its audit entries and checkpoints."""


class Started(Frozen):
    rest: str
    mcp: str
    grpc: str
    console: str
    store: str
    workers: int
    operator_key: str | None
    """Only at a store's first start, and on loopback."""


def serve(load: Callable[[], Settings], announce: Callable[[Started], None]) -> None:
    """Serve until SIGTERM or SIGINT. `load` gives the settings, now and at each SIGHUP."""
    settings = load()
    url, count = default_store_url(settings), settings.server.workers
    if is_server(url):
        raise InvalidInput("A server needs a store of its own: a file or a postgresql:// URL.")
    if url == ":memory:" and count > 1:
        raise InvalidInput("Workers cannot share a store in memory. Use one worker, or a file.")
    if count > 1 and _RELOAD is None:
        raise InvalidInput("Several workers need a Unix system. Use one worker.")

    def on_ready(store: Store) -> None:
        # Only now, so that a start which fails does not use up the one showing of the key.
        # What a server on the network prints goes to a log, which more people read than should have a key.
        is_local = ip_address(listeners.rest.getsockname()[0]).is_loopback
        rest, key = listeners.rest_url, first_operator_key(store) if is_local else None
        place = {
            "rest": rest,
            "mcp": f"{rest}/mcp",
            "grpc": listeners.grpc_address,
            "console": rest + console.PATH,
        }
        announce(Started(**place, store=store.database.name, workers=count, operator_key=key))

    with closing(listen(settings)) as listeners, json_logs(settings.log_level):
        plan = Plan(url, settings, listeners)
        if count == 1:
            _run(_serve_alone(plan, load, on_ready))
        else:
            with (
                Memory(url, config=settings, background=False) as memory,
                tempfile.TemporaryDirectory(prefix="muninn-") as shared,
            ):
                assert isinstance(memory._transport, LocalTransport)
                os.environ[SHARED_FOLDER], store = shared, memory._transport.runtime.store
                _Supervisor(replace(plan, shared=Path(shared)), load).run(partial(on_ready, store))


def _run(main: Coroutine[Any, Any, None]) -> None:
    try:
        from uvloop import run
    except ImportError:  # as on Windows
        asyncio.run(main)
    else:
        run(main)


def _on_signal(number: int | None, action: Callable[[], Any]) -> None:
    loop = asyncio.get_running_loop()
    if number is not None:
        try:
            loop.add_signal_handler(number, action)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(action))


async def _serve_alone(plan: Plan, load: Callable[[], Settings], on_ready: Callable[[Store], None]) -> None:
    with Memory(plan.url, config=plan.settings) as memory:
        worker = Worker(plan, memory)

        def interrupt() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one does not wait for the drain
            worker.stop()

        _on_signal(signal.SIGTERM, worker.stop)
        _on_signal(signal.SIGINT, interrupt)
        _on_signal(_RELOAD, lambda: worker.adopt(reloaded(worker.gateway.settings, load)))
        await worker.serve(lambda: on_ready(worker.store))


def _work(plan: Plan, supervisor: Connection) -> None:
    """Run one worker process.

    It sends None to the supervisor once it serves, or else the reason why it cannot. It receives reloaded
    settings, and stops when the pipe is closed.
    """

    async def main() -> None:
        with Memory(plan.url, config=plan.settings) as memory:
            worker, loop = Worker(plan, memory), asyncio.get_running_loop()

            def hear() -> None:
                try:
                    worker.adopt(supervisor.recv())
                except (EOFError, OSError):
                    loop.remove_reader(supervisor.fileno())
                    worker.stop()

            loop.add_reader(supervisor.fileno(), hear)
            _on_signal(signal.SIGTERM, worker.stop)
            await worker.serve(lambda: tell(None))

    def tell(cause: str | None) -> None:
        with suppress(OSError):
            supervisor.send(cause)

    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends them to every process
        signal.signal(number, signal.SIG_IGN)
    with json_logs(plan.settings.log_level):
        try:
            _run(main())
        except MuninnError as error:
            tell(str(error))


@dataclass
class _Child:
    process: BaseProcess
    pipe: Connection
    ready: bool = False


class _Supervisor:
    """Replaces a worker that dies, and passes on stops and reloads. It serves nothing itself."""

    def __init__(self, plan: Plan, load: Callable[[], Settings]) -> None:
        self._plan, self._load = plan, load
        self._children: dict[int, _Child] = {}
        self._due = dict.fromkeys(range(plan.settings.server.workers), 0.0)
        """When to start each worker that is missing."""
        self._stopping = self._reloading = self._serving = False

    def run(self, on_ready: Callable[[], None]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reloading", True))
        try:
            while not self._stopping:
                for place in [place for place, due in self._due.items() if due <= time.monotonic()]:
                    self._start(place)
                heard = wait([child.pipe for child in self._children.values()], 0.1)
                for place in [place for place, child in self._children.items() if child.pipe in heard]:
                    self._read_message(place)
                if not self._serving and all(child.ready for child in self._children.values()):
                    self._serving = True
                    on_ready()
                if self._reloading:
                    self._reload()
        finally:
            self._stop()

    def _start(self, place: int) -> None:
        # Not forked: the model's runtime and gRPC both have threads that a fork would leave locked.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(replace(self._plan, upkeep=place == 0), theirs))
        process.start()
        theirs.close()
        self._children[place] = _Child(process, ours)
        del self._due[place]

    def _read_message(self, place: int) -> None:
        child = self._children[place]
        try:
            cause = child.pipe.recv()
        except (EOFError, OSError):
            cause = "A worker ended."
        if cause is None:
            child.ready = True
        elif self._stopping:
            return
        elif not self._serving:
            raise Unavailable(cause)
        else:
            self._reap(self._children.pop(place), _SHUTDOWN_TIMEOUT)
            about = fields(worker=child.process.pid, exit_code=child.process.exitcode)
            log.error("%s Another will take its place.", cause, extra=about)
            self._due[place] = time.monotonic() + (0 if child.ready else _RESTART_PAUSE)

    def _reload(self) -> None:
        self._reloading = False
        settings = reloaded(self._plan.settings, self._load)
        self._plan = replace(self._plan, settings=settings or self._plan.settings)
        for child in self._children.values():
            with suppress(OSError):
                child.pipe.send(settings)

    def _stop(self) -> None:
        self._plan.listeners.close()  # or new connections would queue, with nobody to accept them
        for child in self._children.values():
            child.pipe.close()
        end = time.monotonic() + self._plan.settings.server.drain_timeout + _SHUTDOWN_TIMEOUT
        for child in self._children.values():
            self._reap(child, end - time.monotonic())

    def _reap(self, child: _Child, timeout: float) -> None:
        child.pipe.close()
        child.process.join(max(0, timeout))
        child.process.kill()
        child.process.join()
        mark_process_dead(child.process.pid, str(self._plan.shared))  # type: ignore[no-untyped-call]


@contextmanager
def temporary_server(settings: Settings, url: str | None = None) -> Iterator[Started]:
    """On loopback ports that the system picks. Without `url`, on an empty store that is deleted afterwards."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve_temporarily, args=(settings, url, theirs))
    process.start()
    theirs.close()
    try:
        try:
            started = ours.recv()
        except EOFError:
            started = "It ended."
        if not isinstance(started, Started):
            raise Unavailable(f"The temporary server did not start. {started}")
        yield started
    finally:
        ours.close()
        process.join()


def _serve_temporarily(settings: Settings, url: str | None, owner: Connection) -> None:
    def stop_with_owner() -> None:
        with suppress(EOFError, OSError):
            owner.recv()
        os.kill(os.getpid(), signal.SIGTERM)

    def announce(started: Started) -> None:
        threading.Thread(target=stop_with_owner, daemon=True).start()
        owner.send(started)

    server = settings.server.model_copy(update={"host": "127.0.0.1", "rest_port": 0, "grpc_port": 0})
    with (
        suppress(KeyboardInterrupt, BrokenPipeError),
        tempfile.TemporaryDirectory(prefix="muninn-") as folder,
    ):
        own = {"url": url or str(Path(folder, "memory.db")), "server": server, "security": SecuritySettings()}
        try:
            serve(lambda: settings.model_copy(update=own), announce)
        except MuninnError as error:
            owner.send(str(error))
