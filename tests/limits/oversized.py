"""Inputs past each limit, and the ways to give them to the library in a process of its own."""

import gzip
import io
import json
import resource
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import NamedTuple

from support import OWN_VECTORS

from muninn import Conflict, InvalidInput, Memory
from muninn.api.deferred import every_operation
from muninn.cli import main
from muninn.importers import import_path
from muninn.serving import shapes

CAP = 1500 << 20
"""Bytes of data that the process under test may have."""
M = 1 << 20


class Limit(NamedTuple):
    name: str
    """Of the operation, the tool or the file."""
    most: int
    far: int
    make: Callable[[int], object]
    said: str = ""
    """What the refusal says, if that is not the number."""

    def is_named_in(self, message):
        return len(message) < 2000 and (self.said or str(self.most)) in message.replace(",", "")


def nested(depth, key="a", inner=1):
    for _ in range(depth):
        inner = {key: inner}
    return inner


def write(field, most, far, make, said=""):
    return Limit("remember", most, far, lambda n: {"content": "a", field: make(n)}, said)


def where(most, far, make):
    return Limit("recall", most, far, lambda n: {"query": "a", "where": make(n)})


def ingest(channel, most, far, make, said=""):
    return Limit("person.ingest", most, far, lambda n: {"channel": channel, "payload": make(n)}, said)


def text(n):
    return "a" * n


def names(n):
    return ["a"] * n


def keys(n):
    return dict.fromkeys(map(str, range(n)), "a")


def item(**fields):
    return {"changes": [{"namespace": ["a"], "key": "a", "body": "{}"} | fields]}


SAID = {"role": "user", "content": "a"}
RELATION = {"source": "a", "relation": "knows", "target": "b"}
CALLS = {
    "content": write("content", M, 60 * M, text),
    "metadata": write("metadata", 65_536, 60 * M, lambda n: {"a": text(n - 8)}),
    "metadata's key": write("metadata", 65_536, 60 * M, lambda n: {text(n - 6): 1}),
    "metadata's depth": write("metadata", 32, 90, nested),
    "name": write("speaker", 512, 60 * M, text),
    "source": write("source", 8192, 60 * M, text),
    "parents": write("derived_from", 1000, 5 * M, names),
    "facts": write("facts", 1000, 5 * M, names),
    "readers": write("visibility", 1000, 5 * M, names),
    "vector": write("vector", 16_384, 5 * M, lambda n: [0.5] * n),
    "year": write("at", 9000, 9999, lambda n: f"{n}-01-01"),
    "ttl": write("ttl", 365_000 * 86_400, 10**300, int, "1000 years"),
    "batch": Limit("remember_many", 100_000, M, lambda n: {"records": [{"content": "a"}] * n}),
    "ids": Limit("forget", 1000, 5 * M, lambda n: {"id": names(n)}),
    "query": Limit("recall", 32_768, 60 * M, lambda n: {"query": text(n)}),
    "hits": Limit("recall", 10_000, 10**400, lambda n: {"query": "a", "limit": n}),
    "tokens": Limit("context", 1_000_000, 10**400, lambda n: {"query": "a", "tokens": n}),
    "filter's depth": where(16, 90, lambda n: nested(n - 1, "not", {"a": 1})),
    "filter's conditions": where(256, 100_000, keys),
    "filter's values": where(10_000, 5 * M, lambda n: {"a": {"in": [1] * n}}),
    "filter's characters": where(1_000_000, 60 * M, lambda n: {"a": text(n - 1)}),
    "attributes": Limit("person.describe", 64, 100_000, lambda n: {"attributes": keys(n)}),
    "message": ingest("sms", M, 60 * M, text),
    "turns": ingest("voice", 100_000, 5 * M, lambda n: "Agent: a\n" * n),
    "messages": ingest("web", 100_000, 10 * M, names),
    "mail": ingest("email", M, 60 * M, lambda n: "Subject: a\n\n" + "a b " * (n // 4), "MB"),
    "mail's header": ingest("email", 32_768, 30 * M, lambda n: f"Subject: a\nTo:{'a,' * (n // 2)}a\n\na"),
    "mail's lines": ingest("email", 1_000_000, 30 * M, lambda n: "Subject: a\n" + "\n" * (n - 1)),
    "mail's tags": ingest("email", 1_000_000, 20 * M, lambda n: "<p>" * n),
    "entities": Limit("graph.upsert", 50_000, M, lambda n: {"entities": [{"name": "a"}] * n}),
    "relations": Limit("graph.upsert", 50_000, M // 2, lambda n: {"relations": [RELATION] * n}),
    "aliases": Limit(
        "graph.upsert", 1000, 5 * M, lambda n: {"entities": [{"name": "a", "aliases": names(n)}]}
    ),
    "graph's queries": Limit("graph.recall", 100, 5 * M, lambda n: {"queries": names(n)}),
    "steps": Limit("procedures.save", 1000, 5 * M, lambda n: {"name": "a", "steps": names(n)}),
    "step": Limit("procedures.save", 8192, 60 * M, lambda n: {"name": "a", "steps": [text(n)]}),
    "hook": Limit("hooks.after_run", 200_000, M, lambda n: {"messages": [SAID] * n}),
    "item": Limit("items.put", 16 * M, 60 * M, lambda n: item(body=json.dumps({"a": text(n - 9)}))),
    "item's depth": Limit("items.put", 100, 900, lambda n: item(body='{"a":' * n + "1" + "}" * n)),
    "item's key": Limit("items.put", 8192, 60 * M, lambda n: item(key=text(n))),
    "label": Limit("items.put", 1024, 60 * M, lambda n: item(namespace=[text(n)])),
    "labels": Limit("items.put", 32, 5 * M, lambda n: item(namespace=names(n))),
    "export's lines": Limit("admin.import", 100_000, M, lambda n: {"lines": [{"type": "end"}] * n}),
    # Nothing is right about these, at any size.
    "unknown fields": Limit("remember", 0, 90_000, lambda n: {"content": "a"} | keys(n), "unknown"),
    "unknown role": Limit("hooks.after_run", 0, 60 * M, lambda n: {"messages": [{"role": text(n)}]}, "role"),
    "unknown type": ingest("whatsapp", 0, 60 * M, lambda n: [{"type": text(n)}], "unknown type"),
    "cursor": Limit("records", 0, 60 * M, lambda n: {"cursor": "." * n, "newest_first": True}, "cursor"),
}
TOO_LARGE_TO_SEND = {
    "many unknown fields": Limit("remember", 100_000, M, lambda n: {"content": "a"} | keys(n), "unknown"),
    "batch's characters": Limit(
        "remember_many", 256, 100_000, lambda n: {"records": [{"content": text(M)}] * n}, "268435456"
    ),
    "payload": ingest("sms", 64 * M, 400 * M, text, "64 MB"),
    "depth": write("metadata", 32, 100_000, nested),
    "item filter's depth": Limit(
        "items.search", 100, 900, lambda n: {"prefix": ["a"], "filter": '{"a":' * n + "1" + "}" * n}
    ),
}
FILES = {
    "line": Limit("a.jsonl.gz", 64 * M, 2000 * M, lambda n: [b'{"content":"a"}\n' * 2, *_run(b"a", n)]),
    "value": Limit("a.json.gz", 64 * M, 2000 * M, lambda n: [b'["', *_run(b"a", n)]),
    "cell": Limit("a.csv.gz", 64 * M, 2000 * M, lambda n: [b"id,text\n1,", *_run(b"a", n)]),
    "depth": Limit("a.json", 1000, 10 * M, lambda n: [b"[" * (n + 20_000)], "nested"),
    "columns": Limit("a.csv", 2000, 2 * M, lambda n: [b"text" + b",a" * (n - 1) + b"\na\n"]),
    "note": Limit("a.md.gz", 16 * M, 2000 * M, lambda n: _run(b"a", n)),
    "note's lines": Limit("a.md", 1_000_000, 15 * M, lambda n: [b"\n" * (n - 1), b"a"]),
    "sections": Limit("a.md", 10_000, 900_000, lambda n: [b"# a\n" * n]),
    "front matter": Limit("a.md", 65_536, 15 * M, lambda n: [b"---\na: ", b"a" * (n - 4), b"\n---\na"]),
    "front matter's dots": Limit("a.md", 1000, 30_000, lambda n: [b"+++\nb=1\n", b"a." * n, b"a=1\n+++\na"]),
}


def _run(byte, count):
    return [*[byte * M] * (count // M), byte * (count % M)]


def save(limit, size, folder):
    """A gzipped file is made of members, so that gigabytes cost only a megabyte's compression."""
    pieces = limit.make(size)
    packed = {piece: gzip.compress(piece) if limit.name.endswith(".gz") else piece for piece in set(pieces)}
    (path := folder / limit.name).write_bytes(b"".join(map(packed.get, pieces)))
    return path


def cap(pid=0):
    resource.prlimit(pid, resource.RLIMIT_DATA, (CAP, CAP))


def refusal(url, attempt, *arguments):
    """What a store with one record says to an attempt. It must then have only that record, and take another."""
    with Memory(url, config=OWN_VECTORS, background=False) as memory:
        memory.remember("kept")
        try:
            attempt(memory, *arguments)
            message = "It was taken."
        except (InvalidInput, Conflict) as error:
            message = str(error)
        assert memory.stats().records == 1, message
        assert memory.remember("more").id == memory.recall("more")[0].id
        return message


def call(memory, case, size):
    limit = (CALLS | TOO_LARGE_TO_SEND)[case]
    scope = memory.person("jo") if limit.name.startswith("person.") else memory
    shapes.call(scope, every_operation()[limit.name], limit.make(size))


def load(memory, path):
    for refused in import_path(memory, path, strict=True).refused:
        raise InvalidInput(str(refused))


def link(memory, count):
    """As a tree, since a link costs by the size of the person."""
    for number in sorted(range(1, count), key=lambda number: number & -number):
        memory.person(cookie=str(number & (number - 1))).link(cookie=str(number))


def command(memory, words, piped=None):
    with redirect_stderr(io.StringIO()) as errors, piped.open() if piped else io.StringIO() as sys.stdin:
        if main(words):
            raise InvalidInput(errors.getvalue())
