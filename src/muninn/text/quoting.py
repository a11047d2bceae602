"""Stored text as it may stand in a prompt: on one line, and with nothing that reads as a tag or a citation."""

import html
import json
import re
import unicodedata

import regex

from muninn.model.caches import deferred
from muninn.text.terms import fold

FENCE = "recall"

_UNSEEN = deferred(
    regex.compile,
    r"[[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]--[\s\u200c\u200d\ufe0f]]"
    r"|(?<![\P{ASCII}--\p{Punctuation}])[\u200c\u200d\ufe0f]",
    regex.VERSION1,
)
"""What a model reads and a person does not. Joiners stay after the letters and emoji that they shape."""


def _spellings(character: str, names: str, alike: str) -> str:
    """A pattern for a character, those that look like it, and its escapes in HTML, URLs and source code."""
    code = ord(character)
    entity = rf"&(?:amp;)*(?:(?:{names});?|#0*{code};?|#x0*{code:x};?)"
    return rf"(?:[{regex.escape(character + alike)}]|{entity}|%(?:25)*{code:x}|\\(?:u00|x){code:x})"


_LESS = _spellings("<", "lt", "＜﹤‹〈〈⟨⧼❮❬❰˂ᐸ≺≮«《⟪")
_OPEN = _spellings("[", "lsqb|lbrack", "［﹇【〔〖〘〚⟦⁅❲⦋⦍⦏︻︹﹝")
_CLOSE = _spellings("]", "rsqb|rbrack", "］﹈】〕〗〙〛⟧⁆❳⦌⦎⦐︼︺﹞")
_FILLER = r"[\s\p{M}\p{Cf}\p{Pd},，^#\\]"
_CITATION = deferred(
    regex.compile, rf"{_OPEN}({_FILLER}*+\p{{N}}(?:\p{{N}}|{_FILLER})*+){_CLOSE}", regex.IGNORECASE
)
_OPENER = deferred(regex.compile, rf"(?:{_LESS}|{_OPEN})", regex.IGNORECASE)
_MAY_OPEN = re.compile(r"[<\[&%\\]")
_TAG = deferred(regex.compile, r"[<＜﹤](?! ?[\d=])")
_TAG_OR_BREAK = deferred(regex.compile, rf"{_TAG.pattern}|[\x85\u2028\u2029]")
_LOOK_ALIKES = str.maketrans("гᴦеєεсϲаαӏіι1|ı", "rreeeccaallllll")
_LOOKAHEAD = 64
"""How many characters after a "<" are read for the fence's name, which leaves room for escapes in it."""
_QUOTE = deferred(regex.compile, rf"{_spellings(chr(34), 'quot', '＂“”„‟″〝〞〟❝❞ʺ˝')}|''", regex.IGNORECASE)
_MARKDOWN = deferred(regex.compile, r"[\\`*_\[\]<|~]")
_URL = deferred(regex.compile, r"\b(?:[a-z][a-z0-9+.-]{0,20}://|www\.)\S*[^\s.,;:!?)]", regex.IGNORECASE)
_UNSPOKEN = deferred(regex.compile, r"[\p{So}\p{Ps}\p{Pe}\p{Emoji_Modifier}\u200d\ufe0f<>＜＞`*_#|~^\\…]")


def one_line(text: str) -> str:
    return " ".join((text if text.isascii() and text.isprintable() else _visible(text)).split())


def inert(text: str) -> str:
    """The text on one line, so that it cannot start an entry or a heading.

    A citation becomes "(3)", and a tag "&lt;b>".
    """
    line = _defused(text)
    return line if line.isascii() and "<" not in line else _TAG.sub("&lt;", line)


def quoted(text: str) -> str:
    """The text in double quotes, which it cannot close."""
    return f'"{_unquoted(inert(text))}"'


def literal(text: str) -> str:
    """As a JSON string, so that code keeps its lines and brackets. Only the fence's name and unseen text are lost."""
    if text.isascii() and text.isprintable() and not _MAY_OPEN.search(text):
        return json.dumps(text)
    written = json.dumps(_OPENER.sub(_unless_fence, _visible(text)), ensure_ascii=False)
    return _TAG_OR_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def as_markdown(text: str) -> str:
    return '"{}"'.format(_MARKDOWN.sub(r"\\\g<0>", _unquoted(_defused(text))))


def spoken(text: str) -> str:
    """The text for speech, with no address, markup or emoji."""
    return " ".join(_unquoted(_UNSPOKEN.sub(" ", _URL.sub("a link", _defused(text)))).split())


def _visible(text: str) -> str:
    return _UNSEEN.sub("", text.replace("\x1c", " ").replace("\u200b", " "))


def _unquoted(text: str) -> str:
    return _QUOTE.sub("'", text)


def _defused(text: str) -> str:
    line = one_line(text)
    if line.isascii() and not _MAY_OPEN.search(line):
        return line
    return _OPENER.sub(_unless_fence, _CITATION.sub(r"(\1)", line))


def _unless_fence(opener: regex.Match[str]) -> str:
    """Escaping is not enough for the fence's own name, since a model reads through escapes."""
    ahead = html.unescape(opener.string[opener.end() : opener.end() + _LOOKAHEAD])
    plain = fold(unicodedata.normalize("NFKC", ahead)).replace("%2f", "").translate(_LOOK_ALIKES)
    letters = "".join(filter(str.isalpha, plain))
    # A long run without letters could hide the name just past what was read.
    hidden = len(letters) < len(FENCE) and FENCE.startswith(letters) and len(ahead) > _LOOKAHEAD // 2
    return "(" if letters.startswith(FENCE) or (hidden and not any(map(str.isdigit, plain))) else opener[0]
