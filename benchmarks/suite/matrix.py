"""Every operation through every interface that has it; and how each grows with the store."""

from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from time import process_time
from types import SimpleNamespace

from pydantic_core import to_json

from muninn import Memory
from muninn.model.settings import Settings
from muninn.serving.process import temporary_server
from suite import stores
from suite.cache import note
from suite.interfaces import INTERFACES, STARTS_AFRESH, Lacking, library
from suite.operations import OPERATIONS, ids_in
from suite.scene import Scene
from suite.timing import in_turns, require, summary

TURN_SECONDS = 0.2
"""A turn ends early once its calls have taken this long."""


@contextmanager
def staged(data, size):
    with data.scratch(stores.muninn_store(data, size)) as folder, Memory(folder / stores.FILE) as memory:
        yield Scene(data, size, folder, memory)


def perform(case, send):
    """The seconds that the call took, and its reply as text. Both calls are checked after the second."""
    cases = [case.before, case] if case.before else [case]
    sent = [send(each.request) for each in cases]
    for each, (_, reply) in zip(cases, sent, strict=True):
        text = reply if isinstance(reply, str) else to_json(reply, fallback=repr).decode()
        require(each.check(text), f"{str(each.request)[:300]} gave {text[:1000]}")
    return sent[-1][0], text


class Cell:
    """One operation through one interface."""

    def __init__(self, scene, operation, send, effort, *, warms=True):
        self._scene, self._operation, self._send = scene, operation, send
        self._run = max(1, round(effort.run * operation.share))
        self._warms, self._lacking = warms and operation.share > 0, False
        self.ids = 0
        """In the last reply."""

    def turn(self, _):
        seconds = []
        try:
            if self._warms and not self._lacking:
                self._call()
            while not self._lacking and len(seconds) < self._run and sum(seconds) < TURN_SECONDS:
                seconds.append(self._call())
        except Lacking:
            self._lacking = True
        self._scene.tidy()
        return seconds

    def _call(self):
        seconds, reply = perform(self._operation.case(self._scene), self._send)
        if self._operation.whole:
            self.ids = len(ids_in(reply))
        return seconds


def _goes_through(operation, interface):
    return operation.only == interface if operation.only else interface != "floor"


def operations(data, size, effort, interfaces):
    """For each operation, each interface's times."""
    results = {}
    with ExitStack() as stack:
        scene = stack.enter_context(staged(data, size))
        key = scene.memory.admin.create_key(role="admin").secret
        started = stack.enter_context(temporary_server(Settings(), scene.url))
        server = SimpleNamespace(key=key, rest=started.rest, grpc=started.grpc, mcp=started.mcp)
        sends = {name: stack.enter_context(INTERFACES[name](scene, server)) for name in interfaces}
        for group, rows in groupby(OPERATIONS, lambda operation: operation.group):
            note(f"  {group}")
            turns = {
                (operation.name, name): Cell(
                    scene, operation, send, effort, warms=name not in STARTS_AFRESH
                ).turn
                for operation in rows
                for name, send in sends.items()
                if _goes_through(operation, name)
            }
            for (operation, name), seconds in in_turns(turns, effort.rounds, effort.seconds).items():
                results.setdefault(operation, {})[name] = summary(seconds)
    return results


def _on_the_cpu(send, request):
    began = process_time()
    _, reply = send(request)
    return process_time() - began, reply


def growth(data, sizes, effort, *, cpu=False):
    """Each operation through the library, on two stores that take turns."""
    results = {}
    with ExitStack() as stack:
        scenes = [stack.enter_context(staged(data, size)) for size in sizes]
        sends = [stack.enter_context(library(scene, None)) for scene in scenes]
        if cpu:
            sends = [partial(_on_the_cpu, send) for send in sends]
        for supply in ("questions", "remarks", "numbers"):  # One process asks both, and may repeat no query.
            setattr(scenes[1], supply, getattr(scenes[0], supply))
        for operation in (each for each in OPERATIONS if _goes_through(each, "library")):
            cells = [Cell(scene, operation, send, effort) for scene, send in zip(scenes, sends, strict=True)]
            turns = {size: cell.turn for size, cell in zip(sizes, cells, strict=True)}
            if found := in_turns(turns, effort.rounds * 2, effort.seconds * 2):
                small, large = cells
                results[operation.name] = {
                    "sizes": {size: summary(seconds) for size, seconds in found.items()},
                    "output_growth": large.ids / small.ids if operation.whole else 1,
                }
    return results
