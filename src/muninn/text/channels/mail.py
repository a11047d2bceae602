"""Reading an e-mail: an RFC 5322 message, or just its text."""

import codecs
import re
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, message_from_string, policy
from email.message import EmailMessage, MIMEPart
from email.utils import parsedate_to_datetime
from typing import Any

import webencodings

from muninn.model.errors import InvalidInput
from muninn.text.channels.mail_html import text_of_html
from muninn.text.channels.mail_quotes import own_words
from muninn.text.channels.messages import Message

_HEADER = re.compile(r"^(from|to|subject|date|message-id|mime-version|content-type|received):", re.I | re.M)
_HEADER_BLOCK = re.compile(r"(?:From [^\n]*\n)?(?:[!-9;-~]+:[^\n]*(?:\n|\Z)(?:[ \t][^\n]*\n)*)+")
_REPLY = re.compile(r"\s*(?:re|aw|sv)(?:\[\d+\])? ?:", re.IGNORECASE)
_FORWARD = re.compile(r"\s*(?:fwd?|wg|tr|rv) ?:", re.IGNORECASE)
_HTML = re.compile(r"\s*<(?:!doctype html|html|body|div|p)[\s>]", re.IGNORECASE)
_ENCODED_WORD = re.compile(r"(?<==\?)[\w.:-]{1,40}(?=(?:\*[\w-]+)?\?[bq]\?)", re.IGNORECASE)
_UNLABELLED = (
    "",
    "us-ascii",
    "ascii",
    "ansi_x3.4-1968",
    "unknown-8bit",
    "x-unknown",
    "default",
    "default_charset",
)
"""What programs write when they do not know the charset."""
_SNIFFED = 1 << 20
_KEPT_HEADERS = ("from", "to", "cc", "subject", "message-id", "in-reply-to")
MAX_LINES = 1_000_000
MAX_HEADER, MAX_CONTENT_HEADER = 32_768, 4096
"""In characters. The standard library's time for a header grows by the square, and it reads Content-* often."""


class _Policy(policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        most = MAX_CONTENT_HEADER if name.lower().startswith("content-") else MAX_HEADER
        if len(value) > most:
            raise InvalidInput(f"email: the header {name} is over the limit of {most:,} characters.")
        if isinstance(value, str) and not hasattr(value, "name"):
            value = _ENCODED_WORD.sub(lambda label: _codec(label[0]) or "utf-8", value)
        return super().header_fetch_parse(name, value)


_POLICY: Any = _Policy()


def is_rfc5322(text: str) -> bool:
    """Whether the text opens with mail headers, and not with lines such as "From: Berlin" and "To: Rome"."""
    block = _HEADER_BLOCK.match(text.lstrip(), 0, _SNIFFED)
    names = {name.lower() for name in _HEADER.findall(block[0])} if block else set()
    addressed = bool(block and "@" in block[0] and names & {"from", "to"})
    return bool(names & {"message-id", "mime-version", "content-type", "subject"}) or (
        addressed and len(names) > 1
    )


def read_text(text: str) -> Message:
    return Message(own_words(text_of_html(text) if _HTML.match(text) else text) or text)


def read_mail(raw: str | bytes) -> Message:
    """A new subject opens the content, since it is often all that says what the mail is about."""
    if (raw.count("\n") if isinstance(raw, str) else raw.count(b"\n")) > MAX_LINES:
        raise InvalidInput(f"email: the message is over the limit of {MAX_LINES:,} lines.")
    try:
        mail = (
            message_from_string(raw.lstrip(), policy=_POLICY)
            if isinstance(raw, str)
            else message_from_bytes(raw.removeprefix(codecs.BOM_UTF8).lstrip(), policy=_POLICY)
        )
        metadata: dict[str, Any] = {
            name.replace("-", "_"): value for name in _KEPT_HEADERS if (value := _header(mail, name))
        }
        body = _body(mail, decoded=isinstance(raw, str))
        files = [name for part in mail.walk() if (name := part.get_filename())]
    except InvalidInput:
        raise
    except (LookupError, ValueError, AttributeError, TypeError, RecursionError) as error:
        # The standard library raises all of these on malformed headers, and their text may quote the mail.
        raise InvalidInput(f"email: the message is malformed ({type(error).__name__}).") from None
    subject = metadata.get("subject", "")
    words = own_words(body, forwarded=bool(_FORWARD.match(subject)))
    parts = [words] if words and _REPLY.match(subject) else [subject, words]
    content = "\n\n".join(filter(None, parts)) or "\n".join(f"[attachment: {name}]" for name in files)
    if not content:
        raise InvalidInput("email: the message has no subject, no text of its own and no attachment.")
    metadata |= {"attachments": files} if files else {}
    return Message(content, at=_sent_at(mail), metadata=metadata, sender=metadata.get("from"))


def _body(mail: EmailMessage, *, decoded: bool) -> str:
    if mail.get_content_maintype() == "multipart" and not mail.is_multipart():
        raise InvalidInput("email: the message is malformed: the boundary between its parts is missing.")
    for subtype in ("plain", "html"):
        part = mail.get_body((subtype,))
        if part is not None and (text := _text(part, decoded=decoded)).strip():
            return text_of_html(text) if subtype == "html" else text
    return ""


def _text(part: MIMEPart, *, decoded: bool) -> str:
    if decoded and part.get("content-transfer-encoding", "").lower() not in ("base64", "quoted-printable"):
        return str(part.get_payload())  # The caller has turned these bytes into text already.
    data = part.get_payload(decode=True)
    return _decoded(data, part.get_content_charset("")) if isinstance(data, bytes) else ""


def _header(mail: EmailMessage, name: str) -> str:
    """Old programs put bytes of the body's charset in a header, and new ones UTF-8."""
    raw = next((value for each, value in mail.raw_items() if each.lower() == name), "")
    try:
        raw = (data := raw.encode(errors="surrogateescape")).decode()
    except UnicodeDecodeError:
        raw = _decoded(data, next(filter(None, mail.get_charsets()), ""))
    return str(_POLICY.header_fetch_parse(name, raw)).strip() if raw else ""


def _decoded(data: bytes, label: str) -> str:
    if (codec := _codec(label)) is None:
        with suppress(UnicodeDecodeError):
            return data.decode()
    try:
        return data.decode(codec or "cp1252", "replace")
    except (LookupError, ValueError):
        raise InvalidInput(f"email: the charset {label[:40]!r} is unknown.") from None


def _codec(label: str) -> str | None:
    """Senders name the standard that their larger charset grew from, so labels are read as browsers read them."""
    if (label := label.strip().lower()) in _UNLABELLED:
        return None
    known = webencodings.lookup(label)
    # Browsers refuse a few charsets that only mail uses, and decode GBK as its successor.
    if known is None or known.name in ("replacement", "x-user-defined"):
        return label
    return {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}.get(known.name, known.codec_info.name)


def _sent_at(mail: EmailMessage) -> datetime | None:
    try:
        sent = parsedate_to_datetime(str(mail["date"]))
    except (ValueError, OverflowError):
        return None  # The time of arrival will do.
    return sent if sent.tzinfo else sent.replace(tzinfo=UTC)
