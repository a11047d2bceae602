"""Importing the lines of an export. What the store has already stays, unless a ruling that arrives bears on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from muninn.config import load_settings
from muninn.inference.embedder import open_embedder
from muninn.model.errors import Conflict, Forbidden, InvalidInput, MuninnError, Unavailable
from muninn.model.export_lines import (
    CompletenessCheck,
    End,
    Header,
    Imported,
    Line,
    PersonLine,
    RecordLine,
    SettingLine,
    parsed,
)
from muninn.model.inputs import MAX_BATCH_RECORDS
from muninn.model.records import TRUST_RANK
from muninn.model.rows import NO_EMBEDDING, Embedding, Row
from muninn.model.settings import TENANT_SECTIONS, EmbeddingSettings
from muninn.model.weights import resolve_weights
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.embedding_model import Model
from muninn.operations.exchange.importing_rows import Arrivals, person_here
from muninn.operations.runtime import WEIGHTS
from muninn.operations.trust.lineage_check import reconcile
from muninn.store.reader import Reader
from muninn.store.tables import import_marks, lineage, rows, tenants
from muninn.store.writer import NOT_EMBEDDED, Writer

Lines = Annotated[list[dict[str, Any]], Field(max_length=MAX_BATCH_RECORDS, fail_fast=True)]


@operation("admin", "admin")
def import_(call: Call, lines: Lines, *, dry_run: bool = False, partial: bool = False) -> Imported:
    """Add what `export` gave, all or nothing, with its ids, times and states. A second time adds nothing.

    With `partial`, the lines are the next stretch of an export, and the caller answers for its being whole.
    """
    checked = _checked(call, lines, whole=not partial)
    model = _model(call, checked[0] if checked else None)
    records = {position: line for position, line in enumerate(checked) if isinstance(line, RecordLine)}
    _refuse_erased(call.reader, checked)
    known = _known(call.reader, records)
    new = {position: line for position, line in records.items() if line.node not in known}
    embeddings = _reused(model, new)
    texts = {at: line.record.content for at, line in new.items() if not line.episode and at not in embeddings}
    if dry_run:
        return _foreseen(call.reader, checked, new, len(texts))
    embeddings.update(zip(texts, _computed(model, list(texts.values())), strict=True))

    def job(writer: Writer) -> Imported:
        _refuse_erased(writer, checked)
        # Another import of the same lines may have run while the model did.
        present = _known(writer, records)
        fresh = {position: line for position, line in new.items() if line.node not in present}
        result = _foreseen(writer, checked, fresh, len(texts.keys() & fresh.keys()))
        arrivals = Arrivals(writer, present)
        arrivals.add_surroundings(checked)
        if fresh or model.settings.provider == "none":
            generation = model.confirm(writer, list(embeddings.values()))
        for position, line in fresh.items():
            embedding = embeddings.get(position, NO_EMBEDDING)
            waits = position in texts and embedding.vectors is None
            with _on_line(position):
                arrivals.add_record(line, embedding, NOT_EMBEDDED if waits else generation)
        arrivals.add_reads(fresh.values())
        arrivals.add_lineage(checked)
        if checked and isinstance(checked[-1], End):
            reconcile(writer)
        return result

    return call.write(job, alone=True)


@contextmanager
def _on_line(position: int) -> Iterator[None]:
    try:
        yield
    except MuninnError as error:
        error.args = (f"lines[{position}]: {error}",)
        raise


def _checked(call: Call, lines: Sequence[dict[str, Any]], *, whole: bool) -> list[Line]:
    checked, completeness, highest = [], CompletenessCheck(), call.caller.highest_trust
    for position, given in enumerate(lines):
        with _on_line(position):
            checked.append(line := parsed(given))
            if whole:
                completeness.add(line)
            if isinstance(line, SettingLine):
                _check_setting(call, line)
            if isinstance(line, RecordLine) and TRUST_RANK[line.state.trust] > TRUST_RANK[highest]:
                raise Forbidden(f"This record is {line.state.trust}, and the caller is {highest} at most.")
    if whole:
        completeness.finish()
    return checked


def _refuse_erased(reader: Reader, lines: Sequence[Line]) -> None:
    marks: dict[str, int] = {}
    for position, line in enumerate(lines):
        if isinstance(line, PersonLine):
            marks |= {
                import_marks.of_person(reader, each.first_person or line.id): position
                for each in line.identities
            }
        elif isinstance(line, RecordLine):
            marks[import_marks.of_version(reader, line.record)] = position
    if erased := import_marks.found(reader, marks):
        raise Conflict(
            f"lines[{min(marks[each] for each in erased)}]: This was erased here after the export was made. "
            "Import it into an empty tenant, erase it there too, and export that."
        )


def _check_setting(call: Call, line: SettingLine) -> None:
    """A stored setting that is not valid would fail every later call of the tenant."""
    if line.name in TENANT_SECTIONS:
        load_settings({line.name: line.value})
    elif line.name.startswith(WEIGHTS):
        resolve_weights(call.runtime.settings.retrieval.default_weights, line.value)
    else:
        raise InvalidInput(f"A tenant has no setting {line.name!r}.")


def _model(call: Call, first: Line | None) -> Model:
    """Return the store's model.

    A new store with no model configured takes callers' own vectors, if the exported store did.
    """
    undecided = call.survey.model is None and not call.runtime.settings.embedding.chosen
    if undecided and isinstance(first, Header) and first.own_vectors and call.caller.is_at_least("operator"):
        label, size = first.own_vectors
        settings = EmbeddingSettings(provider="none", dimension=size, model=label)
        return Model(open_embedder(settings), settings, None)
    return call.model


def _known(reader: Reader, records: dict[int, RecordLine]) -> dict[str, Row]:
    """By node, every stored version of these records and of their episodes."""
    ids = {node.partition("@")[0] for line in records.values() for node in (line.node, line.episode) if node}
    known = {lineage.node_of(row.record): row for row in rows.versions(reader, ids)}
    seen: set[str] = set()
    for position, line in records.items():
        if line.node in seen:
            raise InvalidInput(f"lines[{position}]: The record {line.node} is there twice.")
        seen.add(line.node)
        if (row := known.get(line.node)) and row.record != line.record:
            raise Conflict(
                f"lines[{position}]: The store has another version {line.record.version} of record "
                f"{line.record.id}. Import into an empty tenant."
            )
    return known


def _reused(model: Model, records: dict[int, RecordLine]) -> dict[int, Embedding]:
    """The embeddings that need no run of the model."""
    found = {}
    for position, line in records.items():
        if line.episode:
            continue
        with _on_line(position):
            if line.embedding and line.embedding.model == model.embedder.identity:
                if line.embedding.dimension != (size := model.dimension or model.embedder.dimension):
                    raise InvalidInput(
                        f"embedding has {line.embedding.dimension} numbers a span, not {size}."
                    )
                found[position] = line.embedding.stored()
            elif not model.embedder.computes or (line.keywords_only and line.record.claim):
                found[position] = model.embedding_of(line.record.content, line.record.vector)
    return found


def _computed(model: Model, texts: list[str]) -> list[Embedding]:
    try:
        return model.embed(texts) if texts else []
    except Unavailable:
        if not model.embedder.remote:
            raise
        return [model.embedding_of(text, None) for text in texts]


def _foreseen(reader: Reader, lines: list[Line], new: dict[int, RecordLine], embedded: int) -> Imported:
    stored = tenants.settings(reader)
    counts = Counter("facts" if line.episode else "records" for line in new.values())
    owners = [line for line in lines if isinstance(line, PersonLine) and not person_here(reader, line)]
    counts.update("projects" if line.type == "project" else "people" for line in owners)
    return Imported(
        **counts,
        settings=sum(isinstance(line, SettingLine) and line.name not in stored for line in lines),
        present=sum(isinstance(line, RecordLine) for line in lines) - len(new),
        embedded=embedded,
    )
