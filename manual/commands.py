"""Every command, from the same declarations as `--help`."""

import re
from typing import Any

from manual.entries import Reference
from muninn.cli.declaration import COMMANDS, GROUPS
from muninn.cli.dispatch import parser_of
from muninn.cli.options import SHARED, flag_of


def reference() -> Reference:
    page = Reference()
    page.add("### Shared options", "These may stand before or after the command's name.")
    page.table(
        ("Option", "Meaning"),
        [
            (
                f"`{' '.join((flag_of(name), each.metavar or '')).strip()}`",
                page.described(name, each.help),
            )
            for name, each in SHARED.items()
        ],
    )
    for words in sorted({*COMMANDS, *GROUPS} - {()}):
        name = " ".join(("muninn", *words))
        page.add(f"{'#' * (2 + len(words))} `{name}`")
        if words in COMMANDS:
            _command(page, name, parser_of(words))
        else:
            page.add(page.described(name, GROUPS[words]))
    return page


def _command(page: Reference, name: str, parser: Any) -> None:
    shared = [each for each in parser.params if each.name in SHARED and each.help == SHARED[each.name].help]
    own = [each for each in parser.params if each not in shared and not each.hidden]
    page.add(page.described(name, parser.help))
    context, rows = parser.context_class(parser), []
    for each in own:
        spelling, meaning = each.get_help_record(context)
        spelling = re.sub(r" <[\w\[\]]+>$", "", spelling) if each.param_type_name == "argument" else spelling
        rows.append((f"`{spelling}`", page.described(f"{name} {each.name}", each.help and meaning)))
    page.table(("Argument or option", "Meaning"), rows)
    if any(each.name == "phone" for each in shared):
        project = "`--project`, or " if any(each.name == "project" for each in shared) else ""
        page.add(f"It takes {project}`--person` and the other identifiers.")
