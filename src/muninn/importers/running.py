"""One import: the whole input is read once with no store, and then again as it is sent."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, get_args

from muninn.api.handle import Blocking
from muninn.api.memory import Memory
from muninn.api.scope import Scope
from muninn.importers import export, folders
from muninn.importers.columns import check_columns
from muninn.importers.files import SNIFFED, File, Unreadable, opened
from muninn.importers.formats import BINARY, EXPORT, FORMATS, READERS, recognise
from muninn.importers.items import (
    DateOrder,
    Found,
    Item,
    Note,
    Reading,
    Refused,
    Relation,
    Row,
    Skipped,
    Thing,
    Turn,
)
from muninn.importers.report import Progress, Report, by_reason, no_progress
from muninn.importers.sending import Sender, Tally
from muninn.importers.turns import MISSHAPEN, misshapen, rows_of
from muninn.model.errors import InvalidInput, suggest
from muninn.model.graph import Triple
from muninn.model.imports import Observed
from muninn.model.inputs import Readers
from muninn.model.records import Trust
from muninn.operations.declaration import Arguments
from muninn.operations.writing.remember import remember

_REASONS_SHOWN = 10
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"
"""The bytes of white space and of byte-order marks."""


def import_path(
    memory: Scope[Blocking],
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    columns: Mapping[str, str | Sequence[str] | None] | None = None,
    dates: DateOrder | None = None,
    encoding: str = "utf-8",
    source: str | None = None,
    visibility: Readers | None = None,
    trust: Trust | None = None,
    dry_run: bool = False,
    strict: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Import a file, a folder or a zip archive into a `Memory`, a project or a person.

    Doing it again adds only what is new.

    Rows with a fault are in the report's `refused`, and the others are stored; with `strict`, none is. A fault
    of the whole file raises `InvalidInput` before anything is stored, and so does a file with nothing to store.
    """
    defaults = {"source": source, "visibility": visibility, "trust": trust}
    with opened(os.fspath(path), encoding) as file:
        ready = Import(file, format, columns or {}, dates, defaults, progress)
        return ready.run(memory, dry_run=dry_run, strict=strict)


class Import:
    """An input that has been read through, and has no fault as a whole."""

    def __init__(
        self,
        file: File,
        format: str | None,
        columns: Mapping[str, str | Sequence[str] | None],
        dates: str | None,
        defaults: Mapping[str, Any],
        progress: Progress,
    ) -> None:
        self._file, self._progress = file, progress
        self._defaults = {name: value for name, value in defaults.items() if value is not None}
        _checked(remember.arguments, {"content": "-", **self._defaults})
        self._reading = _reading(columns, dates, self._defaults.get("source"))
        self._members = _members(file, format, self._reading)
        formats = Counter(each[1] for each in self._members if isinstance(each, tuple))
        self._format = ", ".join(name for name, _ in formats.most_common()) or format or "notes"
        self._refused: list[Refused] = []
        self._skipped: dict[tuple[str, str], Skipped] = {}
        self._sources: set[str] = set()
        self._naming_a_person: Found | None = None
        if self._format != EXPORT:
            self._count = self._survey()
            if not (self._count or self._refused):
                raise self._nothing()
        elif self._defaults or columns:
            raise InvalidInput(
                "An export is taken as it is. Leave out the options that would change its records."
            )
        else:
            self._count = export.check(file)

    def run(self, scope: Scope[Blocking], *, dry_run: bool, strict: bool) -> Report:
        if self._format == EXPORT:
            if not isinstance(scope, Memory):
                raise InvalidInput("A tenant's export names its own people and projects. Leave out yours.")
            counts = export.load(scope, self._file, self._count, self._progress, dry_run=dry_run)
            return Report(format=EXPORT, dry_run=dry_run, **dict[str, Any](counts))
        if not isinstance(scope, Memory) and (named := self._naming_a_person):
            raise self._file.fault(
                "It names its own person. Leave out yours, or to give all to them, add --column metadata=NAME "
                "for the column that names people.",
                named.line,
            )
        # What would refuse every row is said once.
        scope._imports.fingerprints([{"record": {"content": "-", **self._defaults}}])  # type: ignore[typeddict-item]
        if dry_run or strict:
            tally = self._send(scope, "Checking", dry_run=True)
            if dry_run or self._refused or tally.refused:
                return self._report(tally, dry_run=True)
        return self._report(self._send(scope, "Importing", dry_run=False), dry_run=False)

    def _survey(self) -> int:
        count = 0
        with self._progress("Reading", None) as advance:
            for item in self._items():
                advance(1)
                if isinstance(item, Refused):
                    self._refused.append(item)
                elif isinstance(item, Skipped):
                    first = self._skipped.get((item.file, item.what))
                    self._skipped[item.file, item.what] = (
                        replace(first, count=first.count + item.count) if first else item
                    )
                else:
                    count += 1
                    self._sources.update([item.document["source"]] if isinstance(item, Note) else ())
                    self._naming_a_person = self._naming_a_person or (item if item.person else None)
        return count

    def _nothing(self) -> InvalidInput:
        reasons = [
            str(each).removeprefix(f"{self._file.name}: ")
            for each in by_reason(self._skipped.values())[:_REASONS_SHOWN]
        ]
        return self._file.fault(" ".join([f"Read as {self._format}, it has nothing to import.", *reasons]))

    def _read(self) -> Iterator[Item]:
        for member in self._members:
            if not isinstance(member, tuple):
                yield member
                continue
            file, format = member
            try:
                yield from _read(file, format, self._reading)
            except Unreadable as error:
                if file is self._file:
                    raise
                yield Refused(file.name, error.line, error.cause)

    def _items(self) -> Iterator[Found | Refused | Skipped]:
        """With their shapes checked here, since a batch that a client cannot encode would name no line."""
        for item in self._read():
            try:
                yield from map(_storable, rows_of(item) if isinstance(item, Turn) else [item])
            except InvalidInput as error:
                yield Refused(item.file, item.line, str(error))
            except MISSHAPEN as error:
                yield Refused(
                    item.file, item.line, f"This is not shaped as its format is: {misshapen(error)}."
                )

    def _send(self, scope: Scope[Blocking], stage: str, *, dry_run: bool) -> Tally:
        sender = Sender(scope, self._defaults, self._sources, dry_run=dry_run)
        with self._progress(stage, self._count) as advance:
            return sender.send((item for item in self._items() if isinstance(item, Found)), advance)

    def _report(self, tally: Tally, *, dry_run: bool) -> Report:
        if not (self._refused or tally.refused or any(tally.counts.values())):
            raise self._nothing()
        person, agent = next(iter(tally.owners), (None, None))
        return Report(
            format=self._format,
            dry_run=dry_run,
            people=len({person for person, _ in tally.owners if person}),
            refused=tuple(
                sorted([*self._refused, *tally.refused], key=lambda each: (each.file, each.line or 0))
            ),
            skipped=tuple(self._skipped.values()),
            example=dict([person]) if person else {"agent": agent} if agent else {},
            **dict[str, Any](tally.counts),
        )


def _reading(columns: Mapping[str, str | Sequence[str] | None], dates: Any, source: str | None) -> Reading:
    named = {
        field: [names] if isinstance(names, str) else [*(names or ())] for field, names in columns.items()
    }
    check_columns(named)
    if dates not in (None, *get_args(DateOrder)):
        raise InvalidInput(f"Dates are day-first, month-first or year-first, not {dates!r}.")
    return Reading(named, dates, source)


def _members(file: File, given: str | None, reading: Reading) -> Sequence[folders.Member | Skipped | Refused]:
    if given not in (None, *FORMATS):
        raise InvalidInput(f"There is no format {given!r}. {suggest(str(given), FORMATS)}")
    if file.has_members:
        return folders.members(file, reading, given)
    if len(start := file.start()) < SNIFFED and not start.strip(_BLANK):
        raise InvalidInput(f"{file.name} is empty.")
    if given and given not in BINARY and (what := file.binary()):
        raise file.fault(f"This is {what}.")
    return [(file, given or recognise(file, reading))]


def _read(file: File, format: str, reading: Reading) -> Iterator[Item]:
    try:
        yield from READERS[format].read(file, reading)
    except InvalidInput:
        raise
    except MISSHAPEN as error:
        raise file.fault(f"This is not shaped as the format {format} is: {misshapen(error)}.") from error


def _storable(item: Item) -> Item:
    if isinstance(item, Row):
        if item.record.get("role") == "system":
            return Skipped(item.file, item.line, "a system prompt")
        _checked(remember.arguments, item.record)
    elif isinstance(item, Thing):
        _checked(_ENTITY, item.entity)
    elif isinstance(item, Relation):
        _checked(_RELATION, item.triple)
    return item


def _entity(call: None, **entity: Unpack[Observed]) -> None: ...
def _relation(call: None, **triple: Unpack[Triple]) -> None: ...


_ENTITY, _RELATION = Arguments("entity", _entity), Arguments("relation", _relation)


def _checked(arguments: Arguments, fields: Mapping[str, Any]) -> None:
    try:
        arguments.check((), dict(fields))
    except InvalidInput as error:
        raise InvalidInput(str(error).removeprefix(f"{arguments.name}: ")) from None
