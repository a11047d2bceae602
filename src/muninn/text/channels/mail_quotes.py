"""What the sender of a mail wrote, without the mail that it answers and without a signature.

Each rule cuts only what it is sure of: a kept signature is noise, but a cut sentence is lost.
"""

import re

from muninn.model.errors import InvalidInput

MAX_TEXT = 8 << 20

_WROTE = (
    r"wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|написала?|写道|लिखा"
)
_ON = r"(?:On|Am|Le|El|Em|Il|Op|Den|在) [^\n]{0,200}\n"
_ATTRIBUTION = re.compile(
    rf"^(?:(?:{_ON})?[^\n>][^\n]{{0,200}}?|{_ON})(?:{_WROTE})[^\n]{{0,120}}[:：][ \t]*$", re.MULTILINE
)
_TIMED = re.compile(r"\d:\d\d|\d{4}")
_EARLIER_MAIL = re.compile(
    r"^[ \t]{0,8}-{2,20} ?(?:original message|reply message|ursprüngliche nachricht|message d'origine"
    r"|mensaje original|mensagem original) ?-{2,20}"
    r"|^\W{0,9}(?:please )?(?:type your )?reply above this line"
    r"|^(?:[_-]{8,200}\n{1,2})?\*?(?:from|von|de|da|van) ?:[^\n]{1,200}\n"
    r"(?:\*?(?:sent|date|to|cc|subject|gesendet|datum|an|betreff|envoyé|à|objet|enviado(?: el)?|para|asunto)"
    r" ?:[^\n]{0,400}(?:\n|$)){2,6}",
    re.MULTILINE | re.IGNORECASE,
)
_MAIL_HEADERS = re.compile(r"@|subject|betreff|objet|asunto|--|reply", re.IGNORECASE)
_FORWARD = re.compile(r"^\W{0,20}(?:begin )?forwarded message\W{0,20}$", re.MULTILINE | re.IGNORECASE)
_QUOTED = re.compile(r"^[ \t]{0,3}>(?![=\d])[^\n]*\n?", re.MULTILINE)
_QUOTE_FOLLOWS = re.compile(r"\s{1,8}>")
_DEVICE = re.compile(
    r"^(?:sent (?:from|via) (?:my )?(?:[\w-]+ ){0,3}"
    r"(?:i?phone|ipad|android|galaxy|smartphone|mobile|device|blackberry|mail|outlook)(?: for \w+)?\.?"
    r"|get outlook for \w+(?: ?[<(]\S+)?|von meinem \w+ gesendet|envoyé de mon \w+|enviado desde mi \w+)\Z",
    re.MULTILINE | re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"--|(?:(?:best|kind|warm|warmest|with|thanks (?:and|&)) )?regards|best(?: wishes)?|cheers"
    r"|(?:many )?thanks|thank you|(?:yours )?(?:sincerely|faithfully|truly)|mit freundlichen grüßen"
    r"|(?:viele|beste) grüße|cordialement|saludos|atentamente",
    re.IGNORECASE,
)
_SIGNATURE_WORD = re.compile(r"[\W\d]+|\S*(?:@|www\.|://|\.com)\S*|of|and|at|de|van|von|[a-z]{1,6}:")
_AFTERTHOUGHT = re.compile(
    r"[?!]|^p\.? ?s\b|\b(?:i|my|is|not|please|urgent)\b"
    r"|\b(?:order|invoice|ticket|booking|ref|account)\b.*\d",
    re.IGNORECASE,
)
_SIGNATURE_LINES = 16


def own_words(body: str, *, forwarded: bool = False) -> str:
    """The sender's text. What they forward is kept, since that is what they meant to send."""
    if len(body) > MAX_TEXT:
        raise InvalidInput(
            f"email: the text, with all that it quotes, is over the limit of {MAX_TEXT >> 20} MB."
        )
    body = body.replace("\r\n", "\n")
    if forwarded:
        return body.strip()
    mark = _FORWARD.search(body)
    own, rest = (body[: mark.start()], body[mark.start() :]) if mark else (body, "")
    reply = _without_earlier_mail(own)
    if mark and len(reply) == len(own):
        return f"{_without_signature(own)}\n\n{rest.strip()}".strip()
    return _without_signature(_QUOTED.sub("", reply))


def _without_earlier_mail(body: str) -> str:
    cut = next((found for found in _EARLIER_MAIL.finditer(body) if _MAIL_HEADERS.search(found[0])), None)
    body = body[: cut.start()] if cut else body
    kept, done = [], 0
    for line in _ATTRIBUTION.finditer(body):
        quoted = _QUOTE_FOLLOWS.match(body, line.end())
        if not quoted and not ("@" in line[0] and _TIMED.search(line[0])):
            continue  # "Your colleague wrote:" is the sender's own sentence.
        kept.append(body[done : line.start()])
        done = line.end() if quoted else len(body)  # After marked quotes the sender may go on.
        if not quoted:
            break
    return "".join(kept) + body[done:]


def _without_signature(text: str) -> str:
    text = re.sub(r"\n{3,}", "\n\n", text.partition("\n-- \n")[0]).strip()
    device = _DEVICE.search(text, max(1, len(text) - 120))
    if device:
        text = text[: device.start()].rstrip()
    lines = text.split("\n")
    end = len(lines)
    for i in range(len(lines) - 1, max(0, len(lines) - _SIGNATURE_LINES), -1):
        line = lines[i].strip()
        if _SIGN_OFF.fullmatch(line.rstrip(",.!")):
            end = i
        elif not _could_sign(line):
            break
    return "\n".join(lines[:end]).rstrip()


def _could_sign(line: str) -> bool:
    """Whether a line is only a name, a title or contact details."""
    if len(line) > 80 or _AFTERTHOUGHT.search(line):
        return False
    return all(word[0].isupper() or _SIGNATURE_WORD.fullmatch(word) for word in line.split())
