"""Keeping the sections of documents in step with their files.

A section's idempotency key is made from what it says, so it is known under any path. Its record belongs to each
source that the lineage gives it: the one that it was read from, and those that its file was renamed to.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count

from muninn.model.imports import SECTION, Document, Documents, Fate, Outcome, Revision, Sources
from muninn.model.inputs import NewRecord
from muninn.model.rows import Row
from muninn.model.times import NEVER
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.exchange.foreign_records import fingerprint, stored
from muninn.operations.visible import check_trusted_enough, sees
from muninn.operations.writing.drafts import Drafting, masker_of
from muninn.store.tables import import_marks, lineage, rows
from muninn.store.tables.import_marks import PREFIX
from muninn.store.tables.spaces import name_of
from muninn.store.writer import Writer
from muninn.text.sources import canonical_source

_KEY = "section:"


@operation("writer", "imports")
def documents(
    call: Call,
    documents: Documents,
    *,
    moved: Sources | None = None,
    copied: Sources | None = None,
    dry_run: bool = False,
) -> list[Revision]:
    """Add new sections, give changed ones their next version, and supersede those that a document has lost.

    A section that one of the sources in `moved` or `copied` has is not stored again. A new document that is
    mostly one in `moved` takes its place. Only the caller knows where files have gone, so without `moved`,
    nothing is stored if any document has `twins`.
    """
    planner = _Planner(call, {*(moved or ())}, {*(copied or ())})
    plans = planner.plan(documents)
    facts: Iterator[int] = iter(())
    if not dry_run and (moved is not None or not any(plan.twins for plan in plans)):
        # First, since a document whose new sections are stored would no longer be taken for a moved one.
        _settle(call, plans)
        facts = iter(stored(call, [record for plan in plans for record in plan.writes]))
    return [
        Revision(
            sections=tuple(
                Outcome(fate=fate, facts=next(facts, 0) if fate in ("added", "updated") else 0)
                for fate in plan.fates
            ),
            ended=len(plan.ended),
            twins=tuple(sorted(plan.twins)),
        )
        for plan in plans
    ]


@dataclass(frozen=True, slots=True)
class _Section:
    """A stored section."""

    imported: Row
    """The last version that came from a file."""
    latest: Row

    @property
    def digest(self) -> str:
        return _digest_in(self.imported)

    @property
    def stands(self) -> bool:
        return self.latest.state.ended_at == NEVER and self.latest.state.status != "retracted"


@dataclass(slots=True)
class _Plan:
    source: str
    fates: list[Fate] = field(default_factory=list)
    writes: list[NewRecord] = field(default_factory=list)
    ended: list[Row] = field(default_factory=list)
    adopted: list[Row] = field(default_factory=list)
    twins: set[str] = field(default_factory=set)


class _Planner:
    def __init__(self, call: Call, moved: set[str], copied: set[str]) -> None:
        self._call, self._moved, self._copied = call, moved, copied
        self._spaces = call.space_ids()
        self._masker = masker_of(call)
        self._alike: defaultdict[str, list[Row]] = defaultdict(list)
        self._taken: set[str] = set()
        self._forgotten: set[str] = set()

    def plan(self, documents: list[Document]) -> list[_Plan]:
        drafting = Drafting(self._call)
        digests = [[fingerprint(self._call, drafting, each) for each in one["sections"]] for one in documents]
        self._look_up({digest for some in digests for digest in some})
        owned = self._owned([each["source"] for each in documents], digests)
        return [self._plan(*each) for each in zip(documents, digests, owned, strict=True)]

    def _owned(self, sources: list[str], digests: list[list[str]]) -> list[list[_Section]]:
        """Each source's sections. Where a renamed file's old name is in use again, the file that has them gets them."""
        found = [self._sections_of(source) for source in sources]
        best: dict[str, tuple[bool, int, bool, int]] = {}
        for position, (source, sections, wanted) in enumerate(
            zip(sources, found, map(set, digests), strict=True)
        ):
            shared = Counter(each.imported.record.source for each in sections if each.digest in wanted)
            for each in sections:
                record = each.imported.record
                claim = each.digest in wanted, shared[record.source], source != record.source, position
                best[record.id] = max(claim, best.get(record.id, claim))
        return [
            [each for each in sections if best[each.imported.record.id][-1] == position]
            for position, sections in enumerate(found)
        ]

    def _look_up(self, digests: set[str]) -> None:
        """Equal sections are numbered from 1, and each number that was used is stored or marked."""
        call, first = self._call, 1
        while digests:
            keys = {f"{PREFIX}{each}:{number}" for each in digests for number in range(first, 2 * first)}
            marked = import_marks.among(call.reader, call.identifier, call.caller.agent, keys)
            self._taken |= marked
            self._forgotten.update(key.split(":")[1] for key in marked)
            for row in rows.by_idempotency_key(call.reader, self._spaces, call.caller.agent, keys):
                self._taken.add(row.record.idempotency_key or "")
                self._alike[_digest_in(row)].append(row)
                if row.state.expires_at <= call.now:
                    self._forgotten.add(_digest_in(row))
            first *= 2
            digests = {each for each in digests if f"{PREFIX}{each}:{first - 1}" in self._taken}

    def _plan(self, document: Document, digests: list[str], own: list[_Section]) -> _Plan:
        plan = _Plan(document["source"])
        own = own or self._adopt(plan, digests)
        unchanged: defaultdict[str, list[_Section]] = defaultdict(list)
        for each in own:
            unchanged[each.digest].append(each)
        kept = [unchanged[digest].pop() if unchanged[digest] else None for digest in digests]
        others: defaultdict[str, list[_Section]] = defaultdict(list)
        for each in (each for some in unchanged.values() for each in some if each.stands):
            others[str(each.imported.record.metadata.get(SECTION))].append(each)
        for section, digest, same in zip(document["sections"], digests, kept, strict=True):
            heading = _heading(document.get("title"), section["content"])
            record: NewRecord = {**section, "content": heading + section["content"]}
            opening, _ = self._masker.text(heading)
            # A section that was edited or ended in the store stays as it is.
            if (
                same
                and same.stands
                and same.imported is same.latest
                and not _opens_with(same.latest, opening)
            ):
                self._write(plan, document, record, digest, same.latest)
            elif same:
                plan.fates.append("present")
            elif digest in self._forgotten:
                plan.fates.append("forgotten")
            elif namesakes := others.get(self._name(record)):
                self._write(plan, document, record, digest, namesakes.pop(0).latest)
            elif self._twins(plan, digest, opening) & (self._moved | self._copied):
                plan.fates.append("present")
            else:
                self._write(plan, document, record, digest, None)
        plan.ended = [each.latest for some in others.values() for each in some]
        for row in plan.ended:
            check_trusted_enough(self._call, row)
        return plan

    def _name(self, record: NewRecord) -> str:
        masked, _ = self._masker.metadata({SECTION: (record.get("metadata") or {}).get(SECTION)})
        return str(masked[SECTION])

    def _write(
        self, plan: _Plan, document: Document, record: NewRecord, digest: str, old: Row | None
    ) -> None:
        key = next(key for number in count(1) if (key := f"{PREFIX}{digest}:{number}") not in self._taken)
        self._taken.add(key)
        new: NewRecord = {**record, "source": plan.source, "idempotency_key": key}
        new["key"] = old.record.key if old else _KEY + key.removeprefix(PREFIX)
        new["at"] = record.get("at") or document["modified"]
        if old:  # A version with other readers would be another record.
            readers = old.record.visibility
            new["visibility"] = readers if isinstance(readers, str) else list(readers)
        plan.writes.append(new)
        plan.fates.append("updated" if old else "added")

    def _twins(self, plan: _Plan, digest: str, opening: str = "") -> set[str]:
        """The other sources that have this section. Under another title it says something else."""
        standing = (row for row in self._alike[digest] if row.state.latest and row.state.ended_at == NEVER)
        sources = {row.record.source or "" for row in standing if _opens_with(row, opening)} - {
            plan.source,
            "",
        }
        plan.twins |= sources
        return sources

    def _adopt(self, plan: _Plan, digests: list[str]) -> list[_Section]:
        """The sections of the moved document that has the most in common, if that is half of them or more."""
        sources = {source for each in digests for source in self._twins(plan, each) & self._moved}
        wanted = {*digests}
        rivals = {source: self._sections_of(source) for source in sorted(sources)}
        shared = Counter({source: sum(each.digest in wanted for each in rivals[source]) for source in rivals})
        for source, number in shared.most_common(1):
            if 2 * number >= len(sections := rivals[source]):
                self._moved.remove(source)
                plan.adopted = [each.imported for each in sections]
                return sections
        return []

    def _sections_of(self, source: str) -> list[_Section]:
        """Less those that an earlier import has ended."""
        call, canonical = self._call, canonical_source(source)
        edges = lineage.edges_from(call.reader, [lineage.source_node(call.reader, canonical)])
        versions: defaultdict[str, list[Row]] = defaultdict(list)
        for row in rows.versions(call.reader, {lineage.id_of(child) for _, child in edges}) if edges else ():
            if row.space in self._spaces and (row.record.key or "").startswith(_KEY):
                versions[row.record.id].append(row)
        nodes, found = {child for _, child in edges}, []
        for some in versions.values():
            imported = next((row for row in reversed(some) if _digest_in(row)), None)
            latest = next((row for row in some if row.state.latest), some[-1])
            if not (imported and lineage.node_of(imported.record) in nodes and sees(call, latest)):
                continue
            was = imported.record.source or ""
            # "Notes.md" and "notes.md" are one source to the lineage, and may be two files.
            is_namesake = was != source and canonical_source(was) == canonical
            is_ended = latest.state.ended_at != NEVER and not latest.state.superseded_by
            if imported.record.agent == call.caller.agent and not (is_namesake or is_ended):
                found.append(_Section(imported, latest))
        return sorted(found, key=lambda each: each.imported.record.id)


def _heading(title: str | None, content: str) -> str:
    """Nothing if the section's own first heading says the same."""
    first = content.partition("\n")[0] if content.startswith("#") else ""
    own, wanted = ("".join(filter(str.isalnum, each.casefold())) for each in (first, title or ""))
    return "" if not title or (wanted and wanted == own) else f"# {title}\n" + "\n" * (not first)


def _opens_with(row: Row, heading: str) -> bool:
    return row.record.content.startswith(heading)


def _digest_in(row: Row) -> str:
    key = row.record.idempotency_key or ""
    return key.split(":")[1] if key.startswith(PREFIX) else ""


def _settle(call: Call, plans: Collection[_Plan]) -> None:
    """Tie moved sections to their new source, and end the lost ones."""
    identifier = call.identifier

    def job(writer: Writer) -> None:
        writer.lock(name_of(writer, identifier))
        for plan in changing:
            node = lineage.source_node(writer, canonical_source(plan.source))
            here = {row.record.id for row in rows.latest(writer, [row.record.id for row in plan.adopted])}
            writer.link((node, lineage.node_of(row.record)) for row in plan.adopted if row.record.id in here)
            lost = rows.latest(writer, [row.record.id for row in plan.ended])
            for row in (*lost, *rows.extracted_from(writer, lost)):
                if row.state.ended_at == NEVER:
                    writer.restate(row, "supersede", ended_at=writer.now, valid_until=writer.now)

    if changing := [plan for plan in plans if plan.ended or plan.adopted]:
        call.write(job)
