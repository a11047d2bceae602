"""The files of a folder or a zip archive, each with the format that it is read in."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from muninn.importers.files import File, Unreadable, check_unpacked
from muninn.importers.formats import EXPORT, JSON, READERS, recognise
from muninn.importers.items import Reading, Refused, Skipped
from muninn.importers.json_values import values
from muninn.importers.mail import SUFFIXES
from muninn.importers.notes import MARKDOWN, TEXT

_TABLES = (".csv", ".tsv", ".xlsx")
_MAIL = (*SUFFIXES, "")
"""Thunderbird's mailboxes have no suffix."""
_MAILDIR = ("cur", "new")
_AN_EXPORT = re.compile(r"conversations(?:-\d+)?\.json|result\.json|_chat\.txt")
"""The makers' names for the file of conversations."""
_ATTACHED = re.compile(r"file[-_]|files/|chats/|user-[^/]+/|[0-9a-f-]{36}/|0\d{7}-")
"""How the path from that file to what was attached to its conversations starts."""
_A_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")

Member = tuple[File, str]


def members(folder: File, reading: Reading, only: str | None) -> list[Member | Skipped | Refused]:
    """Notes, mail and the makers' exports. Other formats are read only if they are named, as `only`."""
    found = list(_archived(folder) if folder.archive else _walk(folder, folder.path.resolve()))
    if folder.archive:
        sizes = (folder.archive.members[each.path].file_size for each in found if isinstance(each, File))
        check_unpacked(folder, sum(sizes))
    judged = [_judged(each, reading, only) if isinstance(each, File) else each for each in found]
    files = (each for each in judged if isinstance(each, tuple) and each[1] != "notes")
    exports = {file.path.parent for file, _ in files if _AN_EXPORT.fullmatch(file.path.name)}

    def is_attached(path: Path) -> bool:
        return any(
            _ATTACHED.match(path.relative_to(each).as_posix()) for each in exports.intersection(path.parents)
        )

    return [
        Skipped(each[0].name, None, "a file that came with a conversation (--format notes reads it)")
        if isinstance(each, tuple) and each[1] == "notes" and is_attached(each[0].path)
        else each
        for each in judged
    ]


def _walk(top: File, folder: Path) -> Iterator[File | Skipped]:
    for path in sorted(folder.iterdir()):
        file = top.member(path)
        if what := _unwanted(path.name, is_folder=path.is_dir()):
            yield Skipped(file.name, None, what)
        elif path.is_symlink():
            yield Skipped(file.name, None, "a link, which may lead out of the folder")
        elif not path.is_dir():
            yield _by_name(file) if path.is_file() else Skipped(file.name, None, "a device or a pipe")
        elif os.access(path, os.R_OK | os.X_OK):
            yield from _walk(top, path)
        else:
            yield Skipped(file.name, None, "a folder that is closed to you")


def _archived(top: File) -> Iterator[File | Skipped]:
    assert top.archive
    root = top.path.resolve()
    for path in sorted(top.archive.members):
        *folders, name = path.relative_to(root).parts
        reasons = [*(_unwanted(each, is_folder=True) for each in folders), _unwanted(name, is_folder=False)]
        file, what = top.member(path), next(filter(None, reasons), None)
        yield Skipped(file.name, None, what) if what else _by_name(file)


def _unwanted(name: str, *, is_folder: bool) -> str | None:
    if name.startswith((".", "~$", "__MACOSX")):
        return "a hidden folder" if is_folder else "a hidden file"
    return "a folder of installed packages" if name == "node_modules" else None


def _by_name(file: File) -> File | Skipped:
    if file.suffix in (*MARKDOWN, *TEXT, *JSON, *_MAIL, *_TABLES) or file.path.parent.name in _MAILDIR:
        return file
    if file.suffix == ".zip":
        return Skipped(file.name, None, "an archive (import it by itself)")
    return Skipped(file.name, None, "a file that is not named as text, mail, JSON or a table")


def _judged(file: File, reading: Reading, only: str | None) -> Member | Skipped | Refused:
    is_note = file.suffix in (*MARKDOWN, *TEXT)
    try:
        format = "notes" if is_note and only == "notes" else recognise(file, reading)
    except Unreadable as error:
        if is_note and not file.binary():
            return Refused(file.name, error.line, error.cause)
        format = None
    if is_note and format and not READERS.get(format, READERS["csv"]).in_folders and format != only:
        format = "notes"  # It may open with a table or with JSON.
    if format == "notes" and not is_note:
        format = None
    if format and format != EXPORT and (format == only if only else READERS[format].in_folders):
        return file, format
    if _AN_EXPORT.fullmatch(file.path.name) or _A_DAY.fullmatch(file.path.name):
        try:
            next(values(file), None)
        except Unreadable as error:  # Damage has hidden what it is.
            return Refused(file.name, error.line, error.cause)
    with suppress(Unreadable):
        if not format and file.binary():
            return Skipped(file.name, None, "a binary file")
    if only:
        return Skipped(file.name, None, f"a file that is not in the format {only}")
    if format not in (None, "records"):  # Any JSON passes for records.
        fix = "import it by itself" if format == EXPORT else f"--format {format} reads it"
        return Skipped(file.name, None, f"a file in the format {format} ({fix})")
    return Skipped(file.name, None, "a file that is no note, mail or exported conversation")
