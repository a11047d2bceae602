"""Readers of clauses whose subject is a thing: "My shoe size is 42", "The router is broken"."""

from muninn.model.normal_forms import matter_of
from muninn.model.places import is_place
from muninn.model.predicates import predicate_of
from muninn.text import kinship
from muninn.text.extraction import objects
from muninn.text.extraction import phrases as p
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Clause, Finding, Mood, Who, Words, is_quoted, text_of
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

_FAVOURITE = ("favourite", "favorite", "fave", "fav")
_CURRENT = ("new", "current", "absolute", "all-time")
_NOT_CURRENT = w.PREPOSITIONS | {
    "old",
    "previous",
    "former",
    "ex",
    "other",
    "least",
    "fake",
    "stage",
    "dream",
}
_DETERMINERS = ("my", "our", "your", "the")
_PHONE_NUMBERS = (["number"], ["phone", "number"], ["mobile", "number"], ["cell", "number"])


def _owned(c: Clause) -> tuple[str, Words]:
    """Whose attribute a subject is, and which: "my shoe size", "Ana's email", "the project deadline"."""
    words = c.subject.words
    first, mine = int(p.at(words, 0) in _DETERMINERS), p.at(words, 0) in ("my", "our")
    owner, attribute = c.me if mine else "", words[first:]
    if possessive := next((i + 1 for i, word in enumerate(words) if word.endswith("'s")), 0):
        named = text_of([kinship.formal(word.removesuffix("'s")) for word in words[first:possessive]])
        owner, attribute = f"{c.me}'s {named}" if mine else named, words[possessive:]
    elif p.at(words, 0) == "the" and words[-1] in ("code", "deadline", "budget"):
        owner, attribute = text_of(words[1:-1]), words[-1:]
        if predicate_of(" ".join(words[1:])).exclusive and words[-1] == "code":  # "the door code"
            owner, attribute = c.me, words[1:]
    return owner, [word for word in p.lowered(attribute) if word not in _CURRENT]


def _value(c: Clause, attribute: Words) -> str:
    """What follows the verb, if it is of the kind that the attribute takes."""
    words, head = c.rest[p.at(c.rest, 0) in ("on", "at") :], attribute[-1]
    if head in kinship.RELATIONS or head in ("name", "surname", "nickname", "employer"):
        named = objects.name(c)
        return named[0].object if named and named[0].object.lower() not in w.LANGUAGES else ""
    value = p.phrase_at(words)
    while (
        head == "address" and p.at(words, len(value)) == "," and (more := p.name_at(words[len(value) + 1 :]))
    ):
        value = [*value, ",", *more]
    if not p.stands_alone(value) or p.at(words, len(value)) == "or":
        return ""
    if attribute[0] in _FAVOURITE:
        return p.retold(value)
    if attribute in _PHONE_NUMBERS and sum(map(str.isdigit, text_of(value))) < 7:
        return ""
    specific = p.is_specific(value[:1]) or "@" in value[0] or (head == "birthday" and p.date_in(value, c.at))
    return text_of(value) if head in w.ATTRIBUTES and specific else ""


def _attribute(owner: str, attribute: Words, value: str) -> list[Finding]:
    if not (owner and value) or not _NOT_CURRENT.isdisjoint(attribute) or any(map(is_quoted, attribute)):
        return []
    label, head = " ".join(["phone", "number"] if attribute in _PHONE_NUMBERS else attribute), attribute[-1]
    known = predicate_of(label)
    single = known.exclusive or head in kinship.PROVIDERS or head not in kinship.RELATIONS
    return [Finding(value, known.name, f"'s {label} is", owner, exclusive=single)]


def attribute(c: Clause) -> list[Finding]:
    """ "My shoe size is 42", "Ana's manager is Priya", "The meeting is on Friday"."""
    if c.subject.words[-1] in w.OCCASIONS:
        return _scheduled(c)
    owner, label = _owned(c)
    if not label or (c.mood & Mood.PAST and c.verb[-1] != "to"):
        return []
    if label == ["plan"] and owner:
        return [one._replace(subject=owner) for one in objects.tier(c)]
    if label in (["home"], ["city"]) and owner == c.me:
        home = objects.known_place(c._replace(rest=c.rest[p.at(c.rest, 0) == "in" :]))
        return [one._replace(predicate="lives_in", says="lives in", subject=owner) for one in home]
    if label[0] in _FAVOURITE and label[-1].endswith("s") and owner == c.me:
        return [one._replace(predicate="likes", says="likes", subject=owner) for one in taste(c)]
    value, relation = _value(c, label), owner.rpartition("'s ")[2]
    if label == ["name"] and relation in kinship.RELATIONS:  # "My dog's name is Rex"
        owner, label = c.me, [relation]
    found = _attribute(owner, label, value)
    if p.at(c.subject.words, 0) == "the" and not c.mood & (Mood.NOT | Mood.ENDED):
        return [one._replace(text=f"the {text_of(c.subject.words[1:])} is {value}") for one in found]
    return found


def setting(c: Clause) -> list[Finding]:
    """ "I changed my email to …"."""
    if "to" not in c.rest[1:4]:
        return []
    link = c.rest.index("to")
    words, owner = [c.verb[-1], *c.rest[:link]], "" if c.verb[-1] == "the" else f"{c.me}'s "
    subject = c.subject._replace(name=owner + text_of(words[1:]), words=words)
    return attribute(c._replace(subject=subject, verb=[*c.verb, "to"], rest=c.rest[link + 1 :]))


def role(c: Clause) -> list[Finding]:
    """ "Steak is my favourite", "Ana is my manager", "Lisbon is my home now"."""
    words, label = c.subject.words, [word for word in p.lowered(p.phrase_at(c.rest)) if word not in _CURRENT]
    if p.at(label, 0).removesuffix("s") in _FAVOURITE and is_topic(words):
        is_one_of_many = len(label) == 1 or "of" in c.verb
        liked = [Finding(p.retold(words), "likes", "loves", c.me)]
        return liked if is_one_of_many else _attribute(c.me, label, p.retold(words))
    if label == ["home"] and is_place(text_of(words)) and not {"now", "new"}.isdisjoint(c.rest + c.verb):
        return [Finding(text_of(words), "lives_in", "lives in", c.me)]
    # "Coffee is my therapist" has a capital only because it opens the sentence.
    is_named = Who.OTHER in c.subject.kinds and p.name_at(words) == words and words[0].lower() not in w.DRINKS
    return (
        _attribute(c.me, label, text_of(words)) if is_named and " ".join(label) in kinship.RELATIONS else []
    )


def _scheduled(c: Clause) -> list[Finding]:
    """The day or the hour of an occasion. A bare "the meeting" may be another one, unless it is said to have moved."""
    words, subject = c.rest[p.at(c.rest, 0) in ("on", "at") :], c.subject
    date = p.date_in(words, c.at)
    is_hour = p.at(words, 0)[:1].isdigit() and p.at(words, 0).endswith(("am", "pm"))
    if p.at(subject.words, 0) not in _DETERMINERS or not (is_hour or (date and not date[0])):
        return []
    value, link = (words[0], "at") if is_hour or not date else (text_of(words[: date[1]]), "for")
    called = f"the {subject.name}" if p.at(subject.words, 0) == "the" else subject.name
    text = f"{called} is {'not ' * bool(c.mood & Mood.NOT)}scheduled {link} {value}"
    single = "now" in c.verb or c.verb[-1] == "to" or len(subject.words) > 2
    return [Finding(value, f"scheduled_{link}", subject=subject.name, text=text, exclusive=single)]


def assignee(c: Clause) -> list[Finding]:
    """Reads "Ticket 12 was reassigned to Bob", which stays true until it is assigned again, whatever the tense."""
    found = objects.name(c) or objects.thing(c)[:1]
    return [one._replace(mood=c.mood & (Mood.NOT | Mood.ENDED)) for one in found]


def state(c: Clause) -> list[Finding]:
    """ "My router is broken", "Order 7731 was refunded": the whole statement is the object."""
    words, predicate = c.subject.words, c.rule.predicate
    determiner = p.at(words, 0) if p.at(words, 0) in _DETERMINERS else ""
    what = words[bool(determiner) :]
    if not p.stands_alone(what) or what[-1] in kinship.RELATIONS | w.REMARKS or not objects.closes(c, c.rest):
        return []
    matter = matter_of(text_of(what))
    is_case = matter.remedy or matter.reference or what[-1].lower() in w.DELIVERIES
    is_planned = predicate == "cancelled" and (matter.action == "go" or what[-1] in w.OCCASIONS)
    if (
        not (is_case or is_planned or (determiner and predicate in ("issue", "resolved")))
        or p.at(c.rest, 0) == "to"
    ):
        return []
    if c.mood & (
        Mood.NOT | Mood.ENDED
    ):  # "No longer broken" is a resolution, and "still not fixed" an issue.
        if predicate == "cancelled" or (predicate == "issue" and Mood.ENDED not in c.mood):
            return []
        predicate = "resolved" if predicate == "issue" else "issue"
    statement = p.retold([*what, *c.verb]).replace("is off", "is cancelled")
    lead = f"{c.me}'s " if determiner in ("my", "our") else "the " * bool(determiner)
    return [Finding(statement, predicate, subject=c.me, text=lead + statement, mood=Mood.PLAIN)]


# Readers of likes and dislikes.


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
    """Reads a liking only if its object has a name, for verbs such as "appreciate", which are mostly politeness."""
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
