"""Commands that move a tenant's memory out of a store, and into one."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from muninn.cli.declaration import command
from muninn.cli.invocation import Invocation
from muninn.cli.options import Replace
from muninn.cli.output import counted, json_escaped, note, progress, say
from muninn.model.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from muninn.importers import Report

PARTLY_DONE = 3


@command("export")
def export(
    run: Invocation,
    file: Annotated[str, Argument(help="A .jsonl or .jsonl.gz file to write, or - to print.")] = "-",
    replace: Replace = False,
) -> None:
    """Write everything in the tenant as JSON Lines."""
    from muninn.cli.output import check_free, replacing
    from muninn.model.export_lines import KEYED

    check_free(file, replace=replace)
    lines, keyed = run.memory().admin.export(), 0
    counts: Counter[str] = Counter(records=0, facts=0, people=0)
    with replacing(file) as target, progress("Exporting") as advance:
        for line in lines:
            target.write(
                json_escaped(json.dumps(line, ensure_ascii=False, separators=(",", ":"))).encode() + b"\n"
            )
            if line["type"] in ("record", "person"):
                counts[
                    "people" if line["type"] == "person" else "facts" if "episode" in line else "records"
                ] += 1
            keyed += any(f":{KEYED}" in line.get(end, "") for end in ("parent", "child"))
            if line.get("changed"):
                note(
                    "The tenant was written to during the export, which may hold only some of those changes."
                )
            advance(1)
    if keyed:
        note(f"{counted(keyed, 'edge')} of the lineage name a source that only this store's key can match.")
    if file != "-":
        run.show({"file": file, **counts}, lambda _: say(f"Exported {_amounts(**counts)} to {file}."))


@command("import", person=True)
def import_(
    run: Invocation,
    path: Annotated[
        str,
        Argument(
            help="A file, a folder, a zip archive, - for the standard input, or a coding agent, such as claude-code."
        ),
    ],
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Such as chatgpt, claude, whatsapp, telegram, slack, mail, notes or csv. Default: by the content.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=NAME", help="Read a field from a column, as in content=Summary. Repeatable."),
    ] = None,
    dates: Annotated[
        str | None,
        Option(metavar="ORDER", help="day-first, month-first or year-first, for dates such as 03/04/25."),
    ] = None,
    encoding: Annotated[
        str, Option(metavar="NAME", help="Of a file with no byte-order mark, such as windows-1252.")
    ] = "utf-8",
    source: Annotated[
        str | None, Option(metavar="NAME", help="The source of what has none, by which to retract it.")
    ] = None,
    visibility: Annotated[str | None, Option(metavar="WHO", help="private or shared.")] = None,
    trust: Annotated[str | None, Option(metavar="LEVEL", help="untrusted, standard or verified.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would happen, and store nothing.")] = False,
    strict: Annotated[bool, Option("--strict", help="Store nothing if any row is refused.")] = False,
) -> None:
    """Read chat histories, mail, notes, tables, or the export of Muninn, mem0 or MCP memory.

    A second run adds only what is new, so one that was interrupted can be run again. The exit status is 3 if
    some rows were refused and the others are in the store.
    """
    from muninn.coding.clients import all_clients
    from muninn.coding.setup import Setup
    from muninn.importers.files import opened
    from muninn.importers.report import by_reason
    from muninn.importers.running import Import

    sessions = {each.name: each.transcripts for each in all_clients()}
    if sessions.get(path) and format in (None, path):  # A folder of that name is ./codex.
        path, format = str(sessions[path]), path
        if run.url is None and run.config is None and Setup.folder_of(format).is_dir():
            (setup := Setup.read(Setup.folder_of(format))).apply()  # The store that its hooks use.
            run.tenant, run.agent = (
                run.tenant or setup.names.get("tenant"),
                run.agent or setup.names.get("agent"),
            )
    defaults = {"source": source, "visibility": visibility, "trust": trust}
    with opened(path, encoding) as file:
        ready = Import(file, format, _columns(column or []), dates, defaults, progress)
        try:
            memory = run.memory(create=not dry_run)
        except NotFound:  # A dry run creates no store.
            run.url = ":memory:"
            memory = run.memory()
        report = ready.run(run.within(memory), dry_run=dry_run, strict=strict)
    if not report.dry_run:
        with progress("Indexing"):
            memory.flush()
    for each in (*by_reason(report.skipped), *report.refused):
        note(str(each))
    run.show(report, _draw)
    if report.refused:
        taken = (
            report.not_captured
            + report.records
            + report.entities
            + report.relations
            + report.updated
            + report.present
        )
        raise Exit(PARTLY_DONE if taken + report.forgotten and not strict else 1)


def _columns(given: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for each in given:
        field, equals, name = each.partition("=")
        if not equals:
            raise InvalidInput(f"Write --column as FIELD=NAME, as in content={each}.")
        columns.setdefault(field.strip().lower(), []).extend([name] if name.strip() else [])
    return columns


def _draw(report: Report) -> None:
    if report.format == "muninn":
        amounts = _amounts(report.records, report.facts, report.people)
    else:
        graph = [counted(report.entities, "entity", "entities")] * (report.format == "mcp")
        graph += [counted(report.relations, "relation")] * bool(report.relations or graph)
        amounts = " and ".join([counted(report.records, "record")] * (report.format != "mcp") + graph)
        amounts += f" for {counted(report.people, 'person', 'people')}" if report.people else ""
        amounts += f" (read as {report.format})"
    others = {
        "Updated": report.updated,
        "Superseded, since their files no longer have them": report.ended,
        "There already": report.present,
        "Left out, since they were forgotten": report.forgotten,
        "Left out, since their project has capture off": report.not_captured,
        "Refused": len(report.refused),
        "New vectors, from this store's model": report.embedded,
    }
    rest = "".join(f" {what}: {count:,}." for what, count in others.items() if count)
    say(f"{'Would import' if report.dry_run else 'Imported'} {amounts}.{rest}")
    for kind, name in () if report.dry_run else report.example.items():
        flag = "person" if kind == "id" else kind
        say(f"To search them, say whose they are, as in: muninn recall --{flag}={shlex.quote(name)} QUERY")


def _amounts(records: int, facts: int, people: int) -> str:
    amounts = f"{counted(records, 'record')} and {counted(facts, 'extracted fact')}"
    return f"{amounts}, with {counted(people, 'person', 'people')}" if people else amounts
