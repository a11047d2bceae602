"""Where a noun phrase or a name ends, what a list holds, and what a phrase names."""

from datetime import datetime

from muninn.text.dates import DateSpan, find_dates
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Words, is_quoted, text_of

LONGEST = 12
"""Words in an object. A longer one is left out, since cutting it short could change its meaning."""

_DANGLING = (
    w.PREPOSITIONS | w.ARTICLES | w.POSSESSIVES | {"and", "way", "quite", "pretty", "right", "all", "any"}
)
_CLAUSE_STARTS = w.NOT_NAMES - w.ARTICLES
_VAGUE_STARTS = w.VAGUE | w.PREPOSITIONS
_INTENSIFIERS = ("a lot", "a bit", "a ton", "at all", "at first", "after all", "for good", "the most")
_THEIR = {"my": "their", "our": "their", "me": "them", "us": "them", "myself": "themselves"}


def lowered(words: Words) -> Words:
    return [word.lower() for word in words]


def at(words: Words, index: int) -> str:
    """The word at an index in lower case, or nothing past either end."""
    return words[index].lower() if 0 <= index < len(words) else ""


def is_name(word: str) -> bool:
    return is_quoted(word) or (word != word.lower() and word != "I")


def is_specific(words: Words) -> bool:
    """Whether these words hold a name or a number."""
    return any(is_name(word) or word.lstrip("$€£₹#+")[:1].isdigit() for word in words)


def name_at(words: Words) -> Words:
    """The proper name that the words start with, if they do."""
    end = 2 * (words[:1] == ["dr"] and len(words) > 1)
    for index, word in enumerate(words[end:LONGEST], end):
        if (is_name(word) and not (index and word.lower() in w.CALENDAR)) or (
            index == end > 0 and word.isdigit()
        ):
            end = index + 1
        elif word not in w.NAME_LINKS or (not index and word != "the"):
            break
    return words[:end]


def phrase_at(words: Words) -> Words:
    """The noun phrase that the words start with, and its prepositional phrases."""
    for index, word in enumerate(words[: LONGEST + 1]):
        in_title = word.istitle() and word != "I"  # "Apocalypse Now"
        if (word.lower() in w.PHRASE_ENDS and not in_title) or " ".join(
            words[index : index + 2]
        ) in _INTENSIFIERS:
            return _trimmed(words[:index])
    return _trimmed(words[: LONGEST + 1])


def _trimmed(words: Words) -> Words:
    while words and words[-1] in _DANGLING:
        words = words[:-1]
    return words


def headed(words: Words) -> Words:
    """A noun phrase up to its main noun."""
    return words[: next((i for i, word in enumerate(words) if i and word in w.PREPOSITIONS), len(words))]


def items(words: Words, *, either: bool = False) -> list[Words]:
    """The members of the list that the words start with, which may have just one. With `either`, "or" joins too."""
    found, closed = [phrase_at(words)], 1
    rest = words[len(found[0]) :]
    while rest and len(found) < LONGEST:
        joins = 2 if rest[:2] in ([",", "and"], [",", "or"]) and len(found) > 1 else 1
        link, item = rest[joins - 1], phrase_at(rest[joins:])
        rest = rest[joins + len(item) :]
        is_clause = at(rest, 0) in w.AUXILIARIES or len(item) > 4 or at(item, 0) in _CLAUSE_STARTS
        if link not in (",", "and", "or" if either else "") or not item or is_clause:
            break
        found.append(item)
        closed = closed if link == "," else len(found)
    # A list that has no "and" may be no list, and "tea or coffee" asserts neither.
    if (
        len(found) == 2
        and len(found[0]) == 1
        and (at(found[0], 0) in w.ADJECTIVES or " ".join(words[:3]) in w.PAIRS)
    ):
        return [words[: 2 + len(found[1])]]  # "hot and dry places"
    is_cut = closed == 1 and (
        at(words, len(found[0])) == "or" or (len(found) > 1 and not is_specific(found[0]))
    )
    return [] if is_cut else found[:closed]


def stands_alone(words: Words) -> bool:
    """Whether a phrase would be understood outside its conversation."""
    if not words or text_of(words).count(" ") >= LONGEST:
        return False
    if is_name(words[0]) and not words[0].isupper():
        return len(words) > 1 or words[0].lower() not in w.VAGUE
    return words[0].lower() not in _VAGUE_STARTS and w.POINTING.isdisjoint(lowered(words))


def date_in(words: Words, said_at: datetime) -> tuple[int, int, DateSpan] | None:
    """The first date in the words, with the index of its first word and the index after its last."""
    text = " ".join(words)
    for span in find_dates(text, said_at):
        return text.count(" ", 0, span.start), text.count(" ", 0, span.end) + 1, span
    return None


def undated(words: Words, said_at: datetime) -> Words:
    found = date_in(words, said_at)
    return _trimmed(words[: found[0]]) if found else words


def retold(words: Words) -> str:
    """A phrase as text, in the third person."""
    return text_of([_THEIR.get(word, word) for word in words])


def names_in(phrase: str) -> tuple[str, ...]:
    """The proper names and identifiers in a phrase."""
    found, words = [], phrase.replace(",", " ,").split()
    while words:
        name = name_at(words) if is_name(words[0]) and words[0].lower() not in w.CALENDAR else []
        if not name and words[0] in w.NUMBERED and at(words, 1).lstrip("#")[:1].isdigit():
            name = words[:2]
        found += [text_of(name).removesuffix("'s").removesuffix("'")] if name else []
        words = words[len(name) or 1 :]
    return tuple(found)
