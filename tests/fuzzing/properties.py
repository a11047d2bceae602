"""What holds of each parser, whatever it is given. Each takes bytes, and fails by raising.

`test_properties.py` tries them on seeded inputs, and `run.py` on those that atheris finds.
"""

import json
import socket
import tempfile
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import get_args

from fuzzing import seeds
from fuzzing.mutation import to_bytes, to_text
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from support import OWN_VECTORS

from muninn import Conflict, InvalidInput, Memory, NotFound, RateLimited, Unavailable
from muninn.api.deferred import every_operation
from muninn.api.wire import form_of
from muninn.config import load_settings
from muninn.importers import import_path
from muninn.model.channels import Channel
from muninn.model.filters import parse_filter
from muninn.model.inputs import checked_metadata
from muninn.model.results import PiiKind
from muninn.model.settings import MaskingSettings, Settings
from muninn.search.indexing.metadata import MetadataColumns
from muninn.serving import shapes
from muninn.serving.errors import failure
from muninn.serving.walrus.extension import Extension
from muninn.serving.walrus.frames import MESSAGES, read_frame
from muninn.text.channels import Message, read_channel
from muninn.text.contacts import IdentifierKind, parse_identifier
from muninn.text.dates import find_dates
from muninn.text.extraction import extract_claims
from muninn.text.identifiers import find_identifiers, find_inner_identifiers
from muninn.text.llm_extraction import proposals
from muninn.text.masking import Masker
from muninn.text.sources import canonical_source, site_of
from muninn.text.terms import fold

NOW = datetime(2024, 2, 29, 12, tzinfo=UTC)
PROPERTIES = {}
"""By name, each with its seeds."""


def starting_from(texts):
    def register(check):
        PROPERTIES[check.__name__] = check, [*map(to_bytes, texts)]
        return check

    return register


@starting_from(seeds.DATES)
def dates(data):
    text = to_text(data)
    for now in (NOW, datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 12, 31, tzinfo=UTC)):
        position = 0
        for span in find_dates(text, now):
            assert position <= span.start < span.end <= len(text) and span.since < span.until
            position = span.end


@starting_from(seeds.SECRETS)
def masking(data):
    text = to_text(data)
    for masker in _maskers():
        once, report = masker.text(text)
        assert masker.text(once) == (once, [])
        assert bool(report) == (once != text)
        assert "5555 5555" not in masker.text(f"{text}. Use 5555 5555 5555 4444")[0][-20:]
        masker.text(text, prompt="What is your password, or the code that we sent?")
        if isinstance(metadata := _metadata(_json(data)), dict):
            once, _ = masker.metadata(metadata)
            assert len(once) == len(metadata) and masker.metadata(once) == (once, [])


@starting_from(seeds.CONTACTS)
def contacts(data):
    for kind in get_args(IdentifierKind):
        try:
            found = parse_identifier(kind, to_text(data), "US")
        except InvalidInput:
            continue
        assert parse_identifier(found.kind, found.value) == found


@starting_from(seeds.CODES)
def codes(data):
    folded = fold(text := to_text(data))
    assert all(each.key.isalnum() for each in find_identifiers(folded) + find_inner_identifiers(folded))
    assert canonical_source(f" {text} ") == canonical_source(text)
    assert site_of(text) is None or canonical_source(text).startswith("https://")


@starting_from(seeds.STATEMENTS)
def facts(data):
    for role in ("user", "tool", "assistant"):
        for claim in extract_claims(to_text(data), me="Jo", role=role, at=NOW):
            assert claim.subject.strip() and claim.predicate and claim.object.strip()
            assert 0 <= claim.salience <= 1 and (claim.when is None or claim.when <= NOW)


@starting_from(seeds.REPLIES)
def llm_replies(data):
    with suppress(Unavailable):
        assert all(each.turn == 1 and each.subject for each in proposals(to_text(data), [1]))


@starting_from(seeds.FILTERS)
def filters(data):
    """The input is a list of a filter and the metadata of some records."""
    if not (isinstance(given := _json(data), list) and given):
        return
    rows, columns = [_metadata(each) or {} for each in given[1:]], MetadataColumns()
    for number, row in enumerate(rows):
        columns.add(number, row)
    try:
        where = parse_filter(given[0])
    except InvalidInput:
        return
    assert columns.matches(where, len(rows)).tolist() == [*map(where.matches, rows)]


@starting_from(seeds.PAYLOADS)
def channels(data):
    for channel in get_args(Channel):
        for payload in (data, to_text(data)):
            try:
                messages = read_channel(channel, payload)
            except InvalidInput as error:
                assert str(error).startswith(channel)
            else:
                said = [each for each in messages if isinstance(each, Message)]
                assert all(each.content.strip() and (not each.at or each.at.tzinfo) for each in said)


@starting_from(seeds.SETTINGS)
def settings(data):
    if b"_file" in data:  # Such a setting would have some file of this machine read.
        return
    with _file(data) as path:
        try:
            loaded = load_settings(path)
        except InvalidInput as error:
            assert str(path) in str(error)
        else:
            assert Settings.model_validate(loaded.model_dump()) == loaded


@starting_from(seeds.FILES)
def files(data):
    """A second import of a file adds nothing."""
    with _file(data) as path, _memory() as memory:
        try:
            first = import_path(memory, path)
        except InvalidInput:
            assert not [*memory.records()]
        else:
            again = import_path(memory, path)
            assert not again.records and len(again.refused) == len(first.refused)


@starting_from([seeds.EXPORT])
def exports(data):
    """A store that has taken an export can be read, and so can its own export."""
    with _memory() as memory:
        try:
            memory.admin.import_([*map(_json, data.split(b"\n"))])
        except (InvalidInput, Conflict):
            assert not [*memory.records(), *memory.people.list()]
            return
        for scope in (memory, memory.person("jo")):
            scope.context("Where does Al live, in Oslo or Rome?")
            scope.graph.recall(["Al"]), scope.procedures.list(), [*scope.facts()]
        memory.check()
        with _memory() as other:
            other.admin.import_([*memory.admin.export()])


@starting_from(seeds.CALLS)
def calls(data):
    """The input has the arguments of some operations by their names, as REST and gRPC take them."""
    known = {name for seed in seeds.CALLS for name in json.loads(seed)}
    with _memory() as memory:
        jo = memory.person("jo")
        jo.procedures.save("p", ["b"])
        given = _json(data.replace(b"ID", jo.remember("I live in Oslo", metadata={"a": 1}).id.encode()))
        for name, members in given.items() if isinstance(given, dict) else ():
            if name in known and isinstance(members, dict):
                _call(memory, name, members)
        jo.context("Oslo, Rome and tea")
        memory.check()


@starting_from(seeds.CURSORS)
def cursors(data):
    listings = ["records", "facts", "graph.entities", "graph.relations", "person.timeline", "people.list"]
    listings += ["people.candidates", "events.read", "admin.audit", "admin.export", "admin.quarantined"]
    for name in (*listings, "admin.retractions", "admin.receipts", "admin.extractions"):
        _call(_lasting_memory(), name, {"cursor": to_text(data)})
    _call(_lasting_memory(), "records", {"cursor": to_text(data), "newest_first": True})


@starting_from(["\0\0\0\7\n\5\n\0030.2\0\0\0\2\x12\0", "\0\0\0\0\0\0\0\4\x1a\2\n\0"])
def frames(data):
    """The frames that are read are the start of what was sent."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(data := data[:4096])
        theirs.shutdown(socket.SHUT_WR)
        read = b""
        try:
            while (body := read_frame(ours)) is not None:
                read += len(body).to_bytes(4) + body
                with suppress(DecodeError):
                    MESSAGES.ExtRequest.FromString(body)
        except InvalidInput:
            assert data.startswith(read) and data != read
        else:
            assert data == read


@starting_from(seeds.REQUESTS)
def walrus(data):
    try:
        request = json_format.Parse(data, MESSAGES.ExtRequest())
    except (json_format.ParseError, ValueError):
        return
    if request.WhichOneof("msg") not in ("shutdown", "event"):
        with closing(Extension(lambda _: _memory(), _settings())) as extension:
            assert extension.answer(request).error.message != failure(KeyError()).message


def _call(memory, name, members):
    operation = every_operation()[name]
    scope = memory if name.startswith(("admin.", "people.", "events.")) else memory.person("jo")
    try:
        result = shapes.call(scope, operation, members)
    except (InvalidInput, NotFound, Conflict, RateLimited):
        return
    form_of(operation.arguments).result.dump_json(result)


def _json(data):
    with suppress(ValueError, RecursionError):
        return json.loads(data)


def _metadata(value):
    with suppress(ValueError):
        return checked_metadata(value) if isinstance(value, dict) else None


@contextmanager
def _file(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "input")).write_bytes(data)
        yield path


@cache
def _maskers():
    everything = MaskingSettings(kinds=get_args(PiiKind), strategy="hash")
    return Masker(MaskingSettings(), b""), Masker(everything, b"key", "IN")


@cache
def _settings():
    return Settings.model_validate(OWN_VECTORS)


def _memory():
    return Memory(":memory:", config=_settings(), background=False)


@cache
def _lasting_memory():
    memory = _memory()
    memory.admin.import_([*map(json.loads, seeds.EXPORT.split("\n"))])
    return memory
