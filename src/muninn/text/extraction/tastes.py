"""Readers of likes and dislikes."""

from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Clause, Finding, Mood, Words
from muninn.text.extraction.objects import title
from muninn.text.extraction.phrases import (
    at,
    headed,
    is_name,
    is_specific,
    items,
    phrase_at,
    retold,
    stands_alone,
)

_REFERRING = ("it", "them", "him", "her", "his", "their", "that", "those")
_PREAMBLES = (["the", "idea", "of"], ["a", "lot", "more"], ["everything", "about"])
_LATELY = ("lately", "recently", "now")
_NEGATIONS = frozenset({"not", "never", "no", "less", "anymore", "still"})


def taste(c: Clause) -> list[Finding]:
    words = next((c.rest[len(lead) :] for lead in _PREAMBLES if c.rest[: len(lead)] == lead), c.rest)
    if at(words, 0) in _REFERRING:  # "it", "her books" and "that album" stand for what was last mentioned.
        noun = headed(phrase_at(words[1:]))
        return [Finding(c.topic)] if c.topic and (not noun or noun[-1] in w.WORKS) else []
    # "Autechre's album 'Amber'" and "the director Sciamma" are about the name alone.
    after_role = next((words[i + 1 :] for i, word in enumerate(words[:3]) if word in w.ROLES), [])
    if is_specific(after_role[:1]) or (is_specific(words[:1]) and words[1:3] == ["and", "the"]):
        return title(c._replace(rest=after_role or words))
    listed = items(words, either=bool(c.mood & (Mood.NOT | Mood.ENDED)))
    if len(listed) == 1:
        listed = [_described(listed[0], words[len(listed[0]) :])]
    # "I like to order a pizza" is often a request, where "I prefer to be emailed" is not.
    skipped = int(at(words, 0) == "to" and c.rule.says != "likes")
    found = [Finding(retold(item)) for item in listed if is_topic(item[skipped:])]
    if found and c.rule.predicate == "prefers" and not c.mood and (link := _comparison(words)):
        found += [Finding(retold(phrase_at(words[link:])), mood=Mood.NOT)] * is_topic(phrase_at(words[link:]))
    return found


def _comparison(words: Words) -> int:
    """The index of the "coffee" in "I prefer tea to coffee", or 0."""
    return next((index + 1 for index, word in enumerate(words[:4]) if index and word in ("to", "over")), 0)


def _described(item: Words, rest: Words) -> Words:
    """The phrase with what narrows it down: "books that explore grief" are not all books."""
    rest = [word for word in rest if word not in _LATELY]
    if at(rest, 0) not in ("that", "who", "which", "like") or not item or is_name(item[-1]):
        return item
    ends = w.PUNCTUATION | w.CONJUNCTIONS - {"and"}
    return item + rest[: next((index for index, word in enumerate(rest) if word in ends), len(rest))]


def is_topic(item: Words) -> bool:
    """False for a remark on the conversation, such as "I love the explanation"."""
    if not stands_alone([word for word in item if word != "that"]):
        return False
    head = headed(item)[-1]
    is_general = head not in w.REMARKS and item[0] not in w.MUSING and (item[0] != "the" or head in w.KINDS)
    return is_general or is_specific(item)


def named_taste(c: Clause) -> list[Finding]:
    """For verbs such as "appreciate", which are mostly politeness unless their object has a name."""
    return [one for one in taste(c) if one.object == c.topic or not one.object.islower()]


def change_of_heart(c: Clause, findings: list[Finding]) -> tuple[Clause, list[Finding]]:
    """What the rest of "I used to dislike jazz, but now I'm hooked" says, when no rule could read it."""
    if Mood.USED_TO not in c.mood or c.rule.predicate not in ("likes", "dislikes") or "but" not in c.sentence:
        return c, []
    after = c.sentence[c.sentence.index("but") :]
    was_disliked = (c.rule.predicate == "dislikes") != (Mood.NOT in c.mood)
    signs, predicate = (w.WARMTH, "likes") if was_disliked else (w.COLDNESS, "dislikes")
    has_turned = not signs.isdisjoint(after) and _NEGATIONS.isdisjoint(after)
    return c, [Finding(findings[0].object, predicate, predicate, mood=Mood.PLAIN)] * has_turned
