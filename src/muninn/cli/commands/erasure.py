"""Commands that erase, and that show and verify the receipts."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from muninn.api import deferred
from muninn.cli import drawing, output
from muninn.cli.declaration import command, group
from muninn.cli.invocation import Invocation
from muninn.model.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from muninn.model.receipts import Receipt

group("receipts", "List, verify, export and replay the receipts of erasure.")

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]


@command("erase", options_of=deferred.erasure.erase)
def erase_record(
    run: Invocation,
    id: Annotated[str, Argument(metavar="ID", help="The record.")],
    yes: Yes = False,
    **options: Any,
) -> None:
    """Erase a record and all that was derived from it, and print a receipt."""
    memory = run.memory()
    make_sure(yes, f"Erase record {id} and all that was derived from it")
    run.show(memory.admin.erase(id, **options), draw_receipt)


@command("person erase", person=True, options_of=deferred.erasure.erase_)
def erase_person(run: Invocation, yes: Yes = False, **options: Any) -> None:
    """Erase a person under all their identifiers, and print a receipt."""
    person = run.named_person()
    if found := person.resolve():
        make_sure(yes, f"Erase the person who has {output.counted(len(found.identifiers), 'identifier')}")
    run.show(person.erase(**options), draw_receipt)


@command("purge", options_of=deferred.erasure.purge)
def purge(run: Invocation, yes: Yes = False, **options: Any) -> None:
    """Erase the whole tenant that --tenant names, and print a receipt."""
    if run.tenant is None:
        raise InvalidInput("Name the tenant to purge with --tenant, even if it is `default`.")
    memory = run.memory()
    make_sure(yes, f"Erase everything in the tenant {run.tenant!r}")
    run.show(memory.admin.purge(**options), draw_receipt)


@command("scrub")
def scrub(run: Invocation) -> None:
    """Remove erased bytes from the store's files, and complete the pending receipts of every tenant.

    On PostgreSQL it writes each table anew, and whoever needs that table waits meanwhile.
    """
    from muninn.cli.commands.backups import whole_store
    from muninn.operations.privacy.at_rest import scrub_store

    done = scrub_store(*whole_store(run))
    run.show(done, lambda _: output.say(f"Completed {output.counted(done.completed, 'receipt')}."))
    if done.pending:
        places = "; and in ".join(done.held_by)
        raise Unavailable(
            f"{output.counted(done.pending, 'receipt')} still pending. Erased bytes remain in {places}."
        )


@command("receipts list")
def list_receipts(run: Invocation) -> None:
    """List the receipts as they stand now, oldest first."""
    run.show_each(run.memory().admin.receipts(), _receipt_line, if_none="Nothing has been erased.")


@command("receipts verify")
def verify(run: Invocation, file: Annotated[Path, Argument(help="A receipt, as --json printed it.")]) -> None:
    """Check that the tenant issued a receipt, exactly as it is."""
    from muninn.cli.parsing import json_option
    from muninn.config.sources import read_text

    receipt = json_option(str(file), read_text(file, str(file), most=1 << 28))
    if not isinstance(receipt, dict) or not run.memory().admin.verify_receipt(receipt):
        raise InvalidInput(f"{file} is not a receipt of this tenant's, or it was changed.")
    run.show({"valid": True}, lambda _: output.say("The receipt is genuine."))


@command("receipts key")
def key(run: Invocation) -> None:
    """Print the public key of the tenant's receipts."""
    run.show(run.memory().admin.receipt_key(), output.say)


def make_sure(yes: bool, what: str) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInput("An erasure cannot be undone. Add --yes to go ahead.")
    output.note(f"{what}? It cannot be undone. [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InvalidInput("Nothing was erased.")


def draw_receipt(receipt: Receipt) -> None:
    output.fields(receipt.model_dump(mode="json", exclude={"spaces", "people"}, exclude_none=True))


def _receipt_line(receipt: Receipt) -> None:
    about = f"  {receipt.kind:<7}  {receipt.status:<8}  {receipt.reason}  "
    output.say(
        (receipt.id, "dim"),
        "  ",
        drawing.when(receipt.at),
        about,
        output.counted(receipt.deleted["records"], "record"),
    )
