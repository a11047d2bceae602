"""Passwords and API secrets: known by a vendor's format, or by being given as the value of such a name."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from muninn.model.results import PiiKind
from muninn.text.masking import credential_words
from muninn.text.masking.context import answered
from muninn.text.masking.cues import words
from muninn.text.masking.view import HIDDEN, NAMES, Detection, SecretName, View, view_of

_compiled = cache(re.compile)

_READ = 256
"""How much of a value is read to judge it. A longer token is still masked to its end."""
_VALUE = re.compile(
    rf"""\\?(?P<quote>["'`])(?P<quoted>[^\n{HIDDEN}]{{0,{_READ}}}?)\\?(?P=quote)(?!\w)"""
    rf"|\*\*(?P<bold>[^\s*{HIDDEN}]{{1,256}})\*\*"
    rf"|(?:[\"'`](?=\w))?(?P<bare>[^\s{HIDDEN}\u3040-\u9fff]{{1,{_READ}}})"
)
_NEXT_FIELD = re.compile(r"""[&;,]\w+=|["'],|</|\\n|\*\*""")
_CLAUSE_END = re.compile(
    rf"""[ \t]*(?:$|[\r\n,;!)"'`{HIDDEN}]|\.(?!\w)|- """
    r"|[^\w\s\x00-\x7f]|(?:lol|haha|fyi|and|but|so|please|thanks|if|btw|or|for|don't|do not|keep|remember)\b)"
)
_MORE_WORDS = re.compile(r"(?: [^\W_]{1,20}){1,23}")
_LAST_PARTS = re.compile(r"(?: [a-z]{1,3}(?= \d))?(?: \d{1,10}(?: [a-z]{1,3}\b(?= \d|$))?){1,3}")
_STRONG = re.compile(r"\d|\w[@#$%^&*+!?~]|[@#%^&+!~]\w")
_TOKEN = re.compile(r"[\w+/=.~:|-]+")
_COUNT = re.compile(r" ?[:=] ?\d+(?![a-z]{3}|[a-z]+\d)")
_COUNTED = re.compile(r"(?:tests?|checks?|specs?|cases?|first|second|ing|day)[ _]\Z")
_SURE_NAME = 8
"""A name that asks for a longer value than this, such as "token", often means something else."""


def find_formats(view: View, kinds: Collection[PiiKind]) -> Iterator[Detection]:
    """Secrets in a vendor's, a protocol's or a command's format."""
    for rule in credential_words.FORMATS:
        if rule.hint in view.lower and rule.kind in kinds:
            for found in _compiled(rule.pattern).finditer(view.cased):
                start, end = found.span(found.lastindex or 0)
                if not credential_words.STAND_IN.fullmatch(view.lower, start, end):
                    yield Detection(start, end, rule.kind)
    if "api_secret" in kinds:
        yield from find_bare_keys(view)


def find_named(view: View, kinds: Collection[PiiKind]) -> list[Detection]:
    """Secrets that the text, or the question before it, calls by name."""
    lower = view.lower
    findings: list[Detection] = []
    for name in NAMES:
        if name.kind in kinds and any(hint in lower for hint in name.hints):
            findings += _named(view, name)
    if not findings and "password" in kinds and view.may_answer("pass"):
        findings += _answer(view)
    return findings


def kind_of_key(words: str, value: str) -> PiiKind | None:
    """The kind of a metadata value that is secret as a whole, going by the words of its key."""
    lower = view_of(value).lower.strip()
    if not lower or HIDDEN in lower or lower in credential_words.FLAGS:
        return None
    for name in NAMES:
        if _compiled(rf"(?<![a-z])(?:{name.pattern})s?(?: (?:{credential_words.KEY_ENDINGS}))*$").search(
            words
        ):
            return name.kind if len(value) >= name.shortest or name.shortest <= _SURE_NAME else None
    return None


def _named(view: View, name: SecretName) -> Iterator[Detection]:
    done = 0
    for word in _compiled(rf"(?:{name.pattern})(?![a-z])").finditer(view.lower):
        if word.start() < done or (word[0] == "pass" and not _pass_is_a_password(view, word)):
            continue
        if span := _value_after(view, word, name) or _value_before(view, word, name):
            done = span[1]
            yield Detection(*span, name.kind)
            while more := credential_words.CHANGED_TO.match(view.lower, done):
                if (more["also"] and not word[0].endswith("s")) or not (
                    span := _value(view, more.end(), name, "none")
                ):
                    break
                done = span[1]
                yield Detection(*span, name.kind)


def _pass_is_a_password(view: View, word: re.Match[str]) -> bool:
    """Whether "pass" is short for "password". It is in "user bob, pass: 1482", and is not in "tests pass: 1482"."""
    before = view.lower[max(0, word.start() - 60) : word.start()]
    account = credential_words.ACCOUNT.search(before)
    if credential_words.ANOTHER_PASS.search(before):
        return bool(account) and not _COUNTED.search(before)
    return bool(account) or before.endswith("_") or not _COUNT.match(view.lower, word.end())


def _value_after(view: View, word: re.Match[str], name: SecretName) -> tuple[int, int] | None:
    for how, link in credential_words.LINKS:
        found = link.match(view.lower, word.end())
        if not found:
            continue
        if how == "sign" and _in_code(view, word, found):
            how = "code"
        elif how == "none" and _is_introduced(view, word, found):
            how = "verb"
        if how == "verb":
            how = _kind_of_statement(view, word, found)
        span = _value(view, found.end(), name, how)
        # What was refused after a sign, such as code, is not read again as prose.
        if span or (how in ("sign", "code") and view.lower[found.end() : found.end() + 1].strip()):
            return span
    return None


def _kind_of_statement(view: View, word: re.Match[str], link: re.Match[str]) -> credential_words.Link:
    """Whether a sentence gives someone's password, or may as well describe one."""
    is_personal = credential_words.PERSONAL.search(view.lower, max(0, word.start() - 60), word.start())
    return "own" if is_personal or link[0].rstrip().endswith(" to") else "verb"


def _value_before(view: View, word: re.Match[str], name: SecretName) -> tuple[int, int] | None:
    """The value in "hunter2 is my password"."""
    before = view.lower[max(0, word.start() - 120) : word.start()]
    link = credential_words.IS_MY.search(before)
    if not link or not (words := before[: link.start()].split()) or before[link.start() - 1].isspace():
        return None
    if not _CLAUSE_END.match(view.lower, word.end()):
        return None
    start = word.start() - len(link[0]) - len(words[-1])
    stands_alone = credential_words.OPENS_A_CLAUSE.search(view.lower, max(0, start - 10), start)
    is_given = stands_alone and credential_words.PERSONAL.search(link[0])
    span = _value(view, start, name, "before" if is_given else "none")
    return span if span and span[1] <= word.start() else None


def _in_code(view: View, word: re.Match[str], link: re.Match[str]) -> bool:
    line = view.lower[max(0, word.start() - 60) : word.start()].rpartition("\n")[2]
    assigned = link[0] == " = " and bool(credential_words.ASSIGNED.search(line))
    return bool(credential_words.CODE_BEFORE.search(line)) or "==" in link[0] or assigned


def _is_introduced(view: View, word: re.Match[str], link: re.Match[str]) -> bool:
    """Whether the words before a name say that its value follows, so that it needs no "is"."""
    before = view.lower[max(0, word.start() - 80) : word.start()]
    if link[0].endswith(" to "):
        return bool(credential_words.SETTING.search(before))
    return link[0] == " " and bool(credential_words.LOGIN.search(before))


def _is_code(value: str, how: credential_words.Link) -> bool:
    if how in ("own", "before") or (how == "verb" and any(map(str.isdigit, value))):
        return False
    if how == "code" and value.isidentifier():
        return not any(map(str.isdigit, value)) or bool(re.search("(?i)pass|key|token", value))
    return bool(credential_words.EXPRESSION.match(value) or credential_words.VARIABLE.fullmatch(value))


def _value(view: View, position: int, name: SecretName, how: credential_words.Link) -> tuple[int, int] | None:
    """The span of the secret at `position`, unless what stands there is prose, code or a stand-in."""
    found = _VALUE.match(view.cased, position)
    if not found or not found.lastgroup:
        return None
    quoted = found.lastgroup != "bare"
    start, value = found.start(found.lastgroup), found[found.lastgroup]
    if not quoted:
        value = _NEXT_FIELD.split(value, maxsplit=1)[0].rstrip(".,;:)}]\"'`?\\")
    end, lower = start + len(value), value.lower()
    if (
        len(value) < name.shortest and not (value.isalpha() and _LAST_PARTS.match(view.lower, end))
    ) or credential_words.STAND_IN.fullmatch(lower):
        return None
    if not quoted and (credential_words.ADDRESS.match(value) or _is_code(value, how)):
        return None
    if name.kind == "api_secret":
        if name.shortest > _SURE_NAME and credential_words.NOT_RANDOM.fullmatch(lower):
            return None
        if not _TOKEN.fullmatch(value) or not _looks_random(value):
            return None
        whole = _TOKEN.match(view.cased, start) if found.end() - start == _READ else None
        return start, whole.end() if whole else end
    if quoted:
        return None if _is_label(value) or (how == "none" and not _STRONG.search(value)) else (start, end)
    if credential_words.MEASURE.match(view.lower, start):
        return None
    if _STRONG.search(value.rstrip("!")):
        return (start, end) if how != "none" or len(value) > 3 else None
    return _words(view, start, end, how)


def _is_label(quoted: str) -> bool:
    """Whether quoted text is a message for users, or the code between two strings."""
    lower = quoted.lower()
    is_sentence = quoted[0].isupper() and " " in lower and not credential_words.GLUE.isdisjoint(lower.split())
    return is_sentence or quoted[0] in " ),.;" or bool(credential_words.MENTION.search(lower))


def _looks_random(value: str) -> bool:
    if any(map(str.isdigit, value)):
        return True
    return len(value) >= 20 and sum(map(str.isupper, value)) > len(value) // 4 and not value.isupper()


def _words(view: View, start: int, end: int, how: credential_words.Link) -> tuple[int, int] | None:
    """A password of plain words. It ends its clause, and is not what one says about a password."""
    lower, word = view.lower, view.lower[start:end].rstrip("!")
    if (
        how == "code"
        or word in credential_words.GLUE
        or credential_words.MENTION.search(word)
        or not word[:1].isalpha()
    ):
        return None
    describes = _describes(view, start, word, how)
    parts = _LAST_PARTS.match(lower, end)
    if parts and not describes and how != "none" and _CLAUSE_END.match(lower, parts.end()):
        return start, parts.end()  # A transcript splits "bill849" into "bill 849".
    if how == "none":
        return None
    if how == "before" or _CLAUSE_END.match(lower, end):
        return None if describes else (start, end)
    more = _MORE_WORDS.match(lower, end)
    rest = more[0].split() if more else []
    looks_inflected = credential_words.INFLECTED.search(word) and view.cased[start].islower()
    if not more or (describes and (looks_inflected or len(rest) < 2)):
        return None
    is_plain = credential_words.GLUE.isdisjoint(rest) and credential_words.STATES.isdisjoint(rest)
    is_enough = len(rest) >= 2 or (how == "own" and not looks_inflected)
    if is_plain and is_enough and _CLAUSE_END.match(lower, more.end()):
        is_prose = credential_words.MENTION.search(more[0]) or (how != "own" and looks_inflected)
        return None if is_prose else (start, more.end())
    is_given = how == "own" or (how == "verb" and not looks_inflected)
    if describes or not is_given or (word.endswith("ed") and credential_words.AGENT.match(lower, end)):
        return None
    return (start, end) if credential_words.CONTINUATION.match(lower, end) else None


def _describes(view: View, start: int, word: str, how: credential_words.Link) -> bool:
    """Whether a word says something about a password. One that may be the password itself does not."""
    if word.partition("-")[0] in credential_words.STATES:
        return True
    if not (credential_words.INFLECTED.search(word) and view.cased[start].islower()):
        return False
    if how == "own":
        return False
    before = view.lower[max(0, start - 40) : start]
    if word.endswith("ed") and credential_words.PASSIVE.search(before):
        return True
    return how == "verb" and bool(credential_words.IN_GENERAL.search(before))


def _answer(view: View) -> Iterator[Detection]:
    """The password in a short reply to "What is your password?"."""
    if not any(map(credential_words.ASKS_FOR_PASSWORD.search, answered(view))):
        return
    opening = credential_words.ANSWER_OPENING.match(view.lower)
    words = list(re.compile(r"\S+").finditer(view.lower, opening.end() if opening else 0))
    for word in words:
        # Among other words, only one with a digit or a symbol stands out as the password.
        span = _value(view, word.start(), NAMES[0], "verb" if len(words) == 1 else "none")
        if span and span[1] <= word.end():
            yield Detection(*span, "password")


# Keys of vendors that no list has: a short prefix, and then a long random tail.


_PREFIX = r"[a-z][a-z0-9]{1,11}(?:[_.-][a-z0-9]{1,12}){0,3}|[A-Z][A-Z0-9]{1,11}(?:[_-][A-Z0-9]{1,12}){0,3}"
_CANDIDATE = re.compile(
    rf"(?<![\w/+.\\-])(?P<prefix>{_PREFIX})[_.-](?P<tail>[A-Za-z0-9_-]{{20,200}}+)(?![\w/+(]|=[=\w]|\.\w)"
)
"""A prefix and a long tail. A part of a path, a file's name, a call or a longer blob does not match."""
_LONG_TAIL = re.compile(r"[_.-][A-Za-z0-9_-]{20}")
"""A first check, which is far cheaper than looking for `_CANDIDATE`."""
_UNBROKEN = re.compile(r"[A-Za-z0-9]{13}")
"""A run of characters that is longer than any group of a UUID."""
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


def find_bare_keys(view: View) -> Iterator[Detection]:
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
        yield Detection(found.start(), found.start("tail") + len(tail), "api_secret")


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
