"""Keys of vendors that no list has: a short prefix, and then a long random tail."""

import re
from collections.abc import Iterator

from muninn.text.masking.cues import words
from muninn.text.masking.view import Finding, View

_PREFIX = r"[a-z][a-z0-9]{1,11}(?:[_.-][a-z0-9]{1,12}){0,3}|[A-Z][A-Z0-9]{1,11}(?:[_-][A-Z0-9]{1,12}){0,3}"
_CANDIDATE = re.compile(
    rf"(?<![\w/+.\\-])(?P<prefix>{_PREFIX})[_.-](?P<tail>[A-Za-z0-9_-]{{20,200}}+)(?![\w/+(]|=[=\w]|\.\w)"
)
"""A part of a path, a file's name, a call or a longer blob is none."""
_LONG_TAIL = re.compile(r"[_.-][A-Za-z0-9_-]{20}")
"""Far cheaper to look for than a candidate."""
_UNBROKEN = re.compile(r"[A-Za-z0-9]{13}")
"""Longer than any group of a UUID."""
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")
_CONSONANTS = re.compile(r"[^aeiouy]{5}")
_DIGITS = re.compile(r"\d+")
_LAST_WORD = re.compile(r"([A-Z]?[a-z]+|[A-Z]+)\d*[\"']?(?: is|[ :=#]*)[ \"'`]*\Z")

_SHORTEST_TAIL, _SHORTEST_HEX_TAIL = 28, 32
"""Longer than the ids of payment services, and than a ULID or a KSUID. A prefix of `_KEY_WORDS` needs only 20."""
_KEY_WORDS = words("sk key apikey api secret token tok pat live")
_ID_NAMES = words("id ids uuid guid hash digest checksum integrity etag sha commit branch cursor")
_ID_WORDS = _ID_NAMES | words(
    """sha1 sha256 sha384 sha512 md5 blake2b rev revision build cache chunk trace span request req resp response
    msg message chatcmpl cmpl call toolu srvtoolu fc rs ws ig cmp mcp mcpl cntr run job task step thread asst file
    batch vs conv item event evt order txn transaction invoice ticket user customer org doc node image container
    pod tmp temp backup snapshot cs wamid"""
)
"""What an id or a digest is called, and what it starts with. It looks as random as a key, and is no secret."""


def find_bare_keys(view: View) -> Iterator[Finding]:
    text = view.cased
    for found in _CANDIDATE.finditer(text) if _LONG_TAIL.search(text) else ():
        prefix, tail = re.split("[_.-]", found["prefix"].lower()), found["tail"].rstrip("-_")
        if not _is_random(tail) or prefix[0] in _ID_WORDS:
            continue
        if _KEY_WORDS.isdisjoint(prefix):
            name = _LAST_WORD.search(text, max(0, found.start() - 24), found.start())
            is_id = not _ID_NAMES.isdisjoint(prefix) or (name and name[1].lower() in _ID_NAMES)
            is_hex = not tail.lower().strip("0123456789abcdef")
            if is_id or len(tail) < (_SHORTEST_HEX_TAIL if is_hex else _SHORTEST_TAIL):
                continue
        yield Finding(found.start(), found.start("tail") + len(tail), "api_secret")


def _is_random(tail: str) -> bool:
    """Whether it reads as drawn by chance, and not as a number or as words that are run together."""
    if not _UNBROKEN.search(tail) or len(set(tail)) < 4 or not any(map(str.isalpha, tail)):
        return False
    spoken = sum(len(word) for word in _WORD.findall(tail) if _can_be_spoken(word.lower()))
    # The more groups of digits it has, the less likely it is to be an identifier.
    most_spoken = min(0.8, 0.45 + 0.1 * len(_DIGITS.findall(tail)))
    return spoken < most_spoken * len(tail)


def _can_be_spoken(word: str) -> bool:
    return 5 * sum(map(word.count, "aeiouy")) >= len(word) and not _CONSONANTS.search(word)
