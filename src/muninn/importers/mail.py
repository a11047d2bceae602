"""Mail: one message, as in an .eml file or a Maildir, or an mbox of many. A thread is a session."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from email.parser import BytesHeaderParser
from email.utils import parseaddr, parsedate_to_datetime
from functools import partial

from muninn.importers.files import File
from muninn.importers.items import Item, Reading, Refused, Skipped, Turn
from muninn.importers.turns import guarded
from muninn.model.errors import InvalidInput
from muninn.text.channels.mail import read_mail

SUFFIXES = (".eml", ".mbox", ".mbx")
MAX_MESSAGE_BYTES = 1 << 26
_SNIFFED = 1 << 16
_ENVELOPE = re.compile(rb"From \S* +(.*\d:\d\d.*?)\s*$")
_HEADERS = re.compile(rb"(?:From .*\n)?(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+")
_SENDER = re.compile(rb"^From:.*(?:\n[ \t].*)*@", re.IGNORECASE | re.MULTILINE)
_SENT = re.compile(rb"^(?:Date|Message-ID|MIME-Version|Received):", re.IGNORECASE | re.MULTILINE)
_BODY_STARTS = re.compile(rb"\n\r?\n")
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_AN_ID = re.compile(r"<([^<>\s]+)>")
_UNWANTED = {
    "spam": "a mail marked as spam",
    "trash": "a deleted mail",
    "draft": "a draft",
    "drafts": "a draft",
}
"""By Gmail's labels. Its export has all of these among the rest."""
_EXPUNGED = re.compile(r"[0-9a-f]{3}[89a-f]", re.IGNORECASE)
"""Thunderbird's status of a deleted mail, which stays in the file until the folder is compacted."""


def is_mail(file: File) -> bool:
    """A note may open with "Subject:" or "From:" too."""
    if file.suffix in SUFFIXES:
        return True
    headers = _HEADERS.match(file.start(_SNIFFED).removeprefix(codecs.BOM_UTF8).lstrip())
    return bool(
        headers
        and (
            _ENVELOPE.match(headers[0].partition(b"\n")[0])
            or (_SENDER.search(headers[0]) and _SENT.search(headers[0]))
        )
    )


def read(file: File, reading: Reading) -> Iterator[Item]:
    threads: dict[str, str] = {}
    for line, arrived, raw in _messages(file):
        if raw is None:
            yield Refused(file.name, line, f"This mail is over the limit of {MAX_MESSAGE_BYTES:,} bytes.")
        else:
            yield from guarded(file, line, _turn(file, line, arrived, raw, threads))


def _lines(file: File) -> Iterator[bytes]:
    """Each part of a mail names its own charset, so it is read as bytes, unless an editor has saved it as UTF-16."""
    if (start := file.start()).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from (line.encode() for line in file.lines())
        return
    with file.open() as opened:
        if b"\r" in start and b"\n" not in start:  # as the mail programs of old Macs saved it
            yield from (line.encode("latin-1") for line in io.TextIOWrapper(opened, "latin-1"))
            return
        yield from (
            line.removeprefix(codecs.BOM_UTF8) for line in iter(partial(opened.readline, _SNIFFED), b"")
        )


def _messages(file: File) -> Iterator[tuple[int, str, bytes | None]]:
    """Each with its line and the time on its envelope. The `mailbox` module can read no archive and no stream."""
    start, arrived, kept, size = 1, "", list[bytes](), 0
    number, is_mbox = 1, None

    def message() -> bytes | None:
        raw = b"".join(kept)
        return None if size > MAX_MESSAGE_BYTES else _ESCAPED.sub(rb"\1", raw) if is_mbox else raw

    for line in _lines(file):
        envelope = _ENVELOPE.match(line[:500]) if is_mbox is not False and line.startswith(b"From ") else None
        if is_mbox is None and line.strip():
            is_mbox = envelope is not None
        if envelope:
            if size:
                yield start, arrived, message()
            start, arrived, kept, size = number, envelope[1].decode("latin-1"), [], 0
        elif size or line.strip():
            size += len(line)
            kept += [line] if size <= MAX_MESSAGE_BYTES else []
        number += line.endswith(b"\n")
    if size:
        yield start, arrived, message()


def _turn(file: File, line: int, arrived: str, raw: bytes, threads: dict[str, str]) -> Iterator[Item]:
    """`threads` has the first mail of each one's thread, for the replies that name only the mail before them."""
    headers = BytesHeaderParser().parsebytes(_BODY_STARTS.split(raw, 1)[0])
    if not ("from" in headers or "subject" in headers):
        raise InvalidInput("Its headers have no From and no Subject. It is no mail, or is damaged.")
    labels = [each.strip().lower() for each in str(headers.get("x-gmail-labels", "")).split(",")]
    labels += ["trash"] if _EXPUNGED.fullmatch(str(headers.get("x-mozilla-status", "")).strip()) else []
    if what := next(filter(None, map(_UNWANTED.get, labels)), None):
        yield Skipped(file.name, line, what)
        return
    try:
        mail = read_mail(raw)
    except InvalidInput as error:
        cause = str(error).removeprefix("email: ")
        raise InvalidInput(cause[:1].upper() + cause[1:]) from None
    at = mail.at
    with suppress(ValueError):
        at = at or parsedate_to_datetime(arrived)
    own = mail.metadata.get("message_id", "").strip("<>")
    earlier = _AN_ID.findall(f"{headers.get('references', '')} {headers.get('in-reply-to', '')}")
    thread = threads.get(earlier[0], earlier[0]) if earlier else own
    if own and earlier:
        threads[own] = thread
    name, address = parseaddr(mail.sender or "")
    # A short reply is found only by its subject, which the channel's reader leaves out of one.
    subject = mail.metadata.get("subject", "")
    words = f"{mail.content}\n\n".removeprefix(f"{subject}\n\n").strip()
    # Some programs give many mails one id. The subject itself may hold a secret, which a digest would confirm.
    id = f"mail:{own}:{mail.at and mail.at.timestamp()}:{address}:{len(subject)}"
    yield Turn(
        file.name,
        line,
        f"Mail “{subject}”{':' if words else ''}\n\n{words}" if subject else words,
        session=f"mail:{thread}" if thread else None,
        id=id if own else None,
        at=at,
        role=None,
        speaker=name or address,
        metadata=mail.metadata,
    )
