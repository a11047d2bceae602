"""Readers of likes and dislikes."""

from muninn.model.places import is_place
from muninn.text.extraction import words as w
from muninn.text.extraction.objects.reading import Clause, Finding, finding_of, head_of, skip
from muninn.text.extraction.phrases import (
    LONGEST,
    antecedent,
    items,
    name_end,
    phrase_end,
    retold,
    stands_alone,
    trimmed,
    undated,
)
from muninn.text.extraction.sentences import QUOTE, Sentence
from muninn.text.extraction.verbs import BE, ENDED, NOT, PAST, SELF, USED_TO


def _pronoun_end(s: Sentence, start: int) -> int:
    """The index after "it", "her early books" or "that film", or `start` if there is no such phrase."""
    if s.low[start : start + 2] in (["everything", "about"], ["every", "minute"]):
        skipped = start + 2 + (s.low[start + 2] == "of")
        return skipped + 1 if s.low[skipped] in ("it", "them", "him", "her") else start
    first, end = s.low[start], phrase_end(s, start + 1)
    if s.is_specific(start, end) or s.low[end] in ("when", "that", "how", "if"):
        return start
    if first in ("it", "them", "him", "her") and end == start + 1:
        return end
    works = (
        first in ("his", "her", "their", "that", "this", "the")
        and end <= start + 3
        and s.low[end - 1] in w.WORKS
    )
    return end if works else start


def read_pronoun(c: Clause) -> list[Finding]:
    end = _pronoun_end(c.s, c.start)
    return [Finding(c.topic, end, end)] if c.topic and end > c.start else []


_DEGREES = frozenset({"lot", "more", "much", "really", "very", "super"})


_DATE_SIGNS = frozenset({"last", "this", "ago"})
_BEFORE_COMPARISON = w.LATELY | {"these", "a", "lot", "much", "more"}
_OPINION_LINKS = w.ADVERBS | {
    "a",
    "an",
    "such",
    "bit",
    "little",
    "less",
    "to",
    "be",
    "was",
    "were",
    "is",
    "are",
    "would",
    "kind",
    "of",
}
_LASTING = frozenset({"never", "always", "initially", "originally", "before", "first", "until", "but"})
_COMPARISONS = frozenset({"over", "than", "instead", "rather"})


_RESTRICTIONS = frozenset({"that", "who", "where", "when", "like"})


def read_taste(c: Clause) -> list[Finding]:
    s, start = c.s, c.start
    if s.low[c.verb : start] == ["moved", "away", "from"] and is_place(s.text(start, name_end(s, start))):
        return []
    if (named := antecedent(s, c.subject.start)) and phrase_end(s, start) == start:
        return [finding_of(s, *named)._replace(end=start)]
    start += s.low[start] == "is" and s.low[c.subject.start - 1] in w.CLEFTS
    if (
        s.low[start] in ("anything", "everything")
        and s.low[start + 1] in ("by", "from")
        and s.is_name(start + 2)
    ):
        start += 2
    if s.low[start - 1] in ("fan", "hooked", "obsessed"):  # "… but now I'm a huge fan."
        return [Finding(c.topic, start, start)] if c.topic and phrase_end(s, start) == start else []
    if (s.low[start] in w.VAGUE or s.low[start] in w.POSSESSIVES or s.low[start] == "the") and (
        found := read_pronoun(c)
    ):
        return found
    if s.low[start] == "a" and s.low[start + 1] == "lot":
        start = skip(s, start, _DEGREES | {"a", "of"})
    start = skip(s, start, _DEGREES)
    role = start + (s.low[start] == "the")
    if s.low[role] in w.ROLES and s.is_name(role + 1):
        start = role + 1
    prefers = c.frame.predicate == "prefers"
    findings = []
    for first, last in items(s, start, either=bool(c.mood & (NOT | ENDED))):
        end = (prefers and _rival_start(s, first, last)) or _restricted(s, first, last)
        end = trimmed(
            s,
            first,
            end if _DATE_SIGNS.isdisjoint(s.low[first + 1 : end + 1]) else undated(s, first + 1, end),
        )
        if not _is_taste(c, first, end):
            break
        findings.append(finding_of(s, first, end))
    if len(findings) == 1 and c.frame.predicate != "dislikes" and not c.mood & (NOT | ENDED):
        return _compared(c, findings[0])
    return findings


def _rival_start(s: Sentence, start: int, end: int) -> int:
    """The index of the "to" in "tea to coffee", unlike that in "e-books to save money", or else 0."""
    if "to" not in s.low[start + 1 : end] or s.low[start] == "to":
        return 0
    to = s.low.index("to", start + 1)
    before, after = s.low[to - 1], s.low[to + 1]
    if before.endswith("ing"):
        return to if after.endswith("ing") else 0
    return to if s.is_name(to + 1) or (to - start <= 3 and after not in w.PURPOSES) else 0


def _restricted(s: Sentence, start: int, end: int) -> int:
    """The end of a phrase with the clause that narrows it: who hates "people who lie" does not hate people."""
    link = end + (s.low[end] in ("lately", "recently"))
    if end == start or s.low[link] not in _RESTRICTIONS or s.is_name(end - 1):
        return end
    if s.low[link] == "that" and s.low[link + 1] in ("much", ".", ","):
        return end
    for index in range(link + 1, start + LONGEST + 2):
        word = s.low[index]
        if word in w.PUNCTUATION or word in ("but", "because", "so", "lately", "anymore", "now", "recently"):
            return index
        if word == "and" and s.low[index + 1] in w.SUBJECT_PRONOUNS:
            return index
    return start


def _is_taste(c: Clause, start: int, end: int) -> bool:
    s, first = c.s, c.s.low[start]
    if end <= start:
        return False
    restricted = s.low.index("that", start, end) if "that" in s.low[start + 1 : end] else end
    if not stands_alone(s, start, restricted) or (
        restricted < end and not stands_alone(s, restricted + 1, end)
    ):
        return False
    if s.is_name(start):
        return True
    if first in ("his", "her", "their", "its") or (first in w.PREPOSITIONS and first != "to"):
        return False
    if first == "to":
        if s.low[start + 1] == "be":
            return s.low[start + 2].endswith("ed")
        return end - start > 1 and s.low[start + 1] not in w.NEVER_SPECIFIC | {
            "see",
            "be",
            "bother",
            "interrupt",
        }
    specific, head = s.is_specific(start, end), s.low[head_of(s, start, end)]
    if head in w.REMARKS and not (head == "idea" and specific):
        return False
    if first in w.MUSING and not specific:
        return False
    if first != "the":
        return specific or not c.mood & PAST or bool(c.mood & (ENDED | USED_TO | BE)) or _is_lasting(c, end)
    # "I love the colours" is a reaction to something in view.
    general = head in w.SETTINGS or (head in w.KINDS and end - start > 2)
    return specific or general or c.frame.predicate != "likes" or bool(c.mood & (NOT | ENDED))


def _is_lasting(c: Clause, end: int) -> bool:
    """Whether a past liking is of a kind of thing, and not of one occasion, as "I enjoyed lunch" is."""
    return not _LASTING.isdisjoint(c.s.low[c.subject.end : c.verb] + c.s.low[end : end + 2])


def read_turn(c: Clause, findings: list[Finding]) -> list[Finding]:
    """The new opinion after "I used to hate jazz, but …", from the tone of the rest, if no rule could read it."""
    if not c.mood & USED_TO or c.frame.reader not in ("taste", "belief", "opinion") or len(findings) > 1:
        return []
    old = findings[0]
    rest = c.s.low[old.end : old.end + 40]
    refers_back = not {"it", "it's", "them", "they're", "his", "her", "their", "him"}.isdisjoint(rest)
    names_another = c.s.is_specific(old.end, min(c.s.length, old.end + 40)) and not refers_back
    if "but" not in rest or names_another or not w.NEGATIONS.isdisjoint(rest):
        return []
    rest = rest[rest.index("but") :]
    warm, cold = not w.WARMTH.isdisjoint(rest), not w.COLDNESS.isdisjoint(rest)
    was_liked = (old.predicate or c.frame.predicate) != "dislikes" and not c.mood & NOT
    if was_liked:
        cold = cold or (
            "too" in rest and rest[rest.index("too") + 1 :][:1] not in (["."], ["busy"], ["old"], ["tired"])
        )
        return [old._replace(predicate="dislikes", says="has gone off", mood=0)] if cold and not warm else []
    changed = (
        rest[1:5] == ["now", "i", "do", "."]
        or "around" in rest
        or "round" in rest
        or ("changed" in rest and ("mind" in rest or "opinion" in rest))
    )
    return (
        [old._replace(predicate="likes", says="has warmed to", mood=0)]
        if (warm or changed) and not cold
        else []
    )


def _compared(c: Clause, liked: Finding) -> list[Finding]:
    """ "I prefer tea to coffee" also says that coffee is not preferred, and "tea instead of coffee now" ends it."""
    s, prefers = c.s, c.frame.predicate == "prefers"
    if s.low[:2] == ["instead", "of"] and not w.LATELY.isdisjoint(s.low[: s.length]):
        end = phrase_end(s, 2)
        replaced = stands_alone(s, 2, end) and end + 2 >= c.subject.start
        return [liked, finding_of(s, 2, end)._replace(mood=ENDED)] if replaced else [liked]
    link = skip(s, liked.end, _BEFORE_COMPARISON)
    if s.low[link] not in _COMPARISONS and not (prefers and s.low[link] == "to"):
        return [liked]
    start = skip(s, link + 1, frozenset({"than", "of"}))
    end = trimmed(s, start, phrase_end(s, start))
    if not stands_alone(s, start, end) or (
        s.low[start] == "the" and s.low[end - 1] in ("years", "weekend", "time")
    ):
        return [liked]
    rival = finding_of(s, start, end)
    if s.low[link] != "than" and not w.LATELY.isdisjoint(s.low[max(0, c.subject.start - 3) : end + 2]):
        return [liked, rival._replace(mood=ENDED)]
    if not prefers:
        return [liked]
    return [
        liked._replace(text=f"{c.subject.name} prefers {liked.object} to {rival.object}"),
        rival._replace(mood=NOT),
    ]


def read_esteem(c: Clause) -> list[Finding]:
    """What is appreciated, which is mostly the last answer unless it is named or a whole kind of thing."""
    s = c.s
    if s.low[c.start] in w.VAGUE and not c.mood & (NOT | ENDED) and "to" not in s.low[c.subject.end : c.verb]:
        return []
    return [
        one
        for one in read_taste(c)
        if one.start == one.end or s.is_specific(one.start, one.end) or s.low[one.start] not in w.ARTICLES
    ]


def read_shift(c: Clause) -> list[Finding]:
    """ "My taste has shifted from jazz to blues"."""
    s, (_, kinds, first, last) = c.s, c.subject
    if not kinds & SELF and (s.low[first] != "my" or w.TASTE_NOUNS.isdisjoint(s.low[first:last])):
        return []
    old, start = [], c.start
    if kinds & SELF and s.low[start - 1] == "to" and s.is_name(start):  # "I shifted to Pune" is a move.
        return []
    if s.low[start - 1] == "from":
        end = phrase_end(s, start)
        link = next((i for i in range(start, end) if s.low[i] in ("to", "towards", "toward")), end)
        if not _is_taste(c, start, link):
            return []
        old, start = [finding_of(s, start, link)._replace(mood=ENDED)], link + (link < end)
    return [one._replace(subject=c.me) for one in old + read_taste(c._replace(start=start))]


def read_waning(c: Clause) -> list[Finding]:
    """ "My interest in jazz has faded"."""
    s, (_, _, first, last) = c.s, c.subject
    if s.low[first] != "my" or s.low[first + 1] not in w.FONDNESS or s.low[first + 2] not in w.PREPOSITIONS:
        return []
    if c.mood & NOT or first + 3 >= last or not w.VAGUE.isdisjoint(s.low[first + 3 : last]):
        return []
    return [finding_of(s, first + 3, last)._replace(end=c.start, subject=c.me)]


def read_ellipsis(c: Clause) -> list[Finding]:
    """ "I said I liked jazz, but I don't any more"."""
    before = c.s.low[: c.subject.start]
    liked = not {"liked", "loved"}.isdisjoint(before) and before[-1:] == ["but"]
    return [Finding(c.topic, c.start, c.start)] if c.topic and liked else []


def read_lapse(c: Clause) -> list[Finding]:
    """ "I don't listen to jazz any more" ends a liking, where "I listen to jazz" need not state one."""
    found = read_taste(c) if c.mood & (NOT | ENDED) else []
    over = found and (c.mood & ENDED or "anymore" in c.s.low[found[-1].end : found[-1].end + 4])
    vague = c.s.low[c.verb] == "feeling" and not c.s.is_name(c.start)  # "I'm not feeling well"
    return found if over and not vague else []


def read_mention(c: Clause) -> list[Finding]:
    """Something that is only brought up, so that a later "it" can mean it."""
    return read_taste(c._replace(mood=0))[:1]


def read_belief(c: Clause) -> list[Finding]:
    """ "I used to think jazz was boring". A present "I think" is a hedge."""
    return read_opinion(c) if c.mood & USED_TO or c.s.low[c.verb - 1] == "always" else []


def _is_verdict(s: Sentence, index: int) -> bool:
    """Whether a word of praise or blame closes its phrase: "superb", "a superb actor"."""
    after = index + 1 + (s.low[index + 1] in w.ROLES)
    return (s.low[index] in w.PRAISE or s.low[index] in w.BLAME) and phrase_end(s, after) <= after


def read_opinion(c: Clause) -> list[Finding]:
    """ "I find jazz boring"."""
    s, start = c.s, c.start
    for index in range(start + 1, min(s.length, start + 10)):
        if s.low[index] in w.PUNCTUATION:
            return []
        if _is_verdict(s, index) or (s.low[index] == "interesting" and s.low[c.verb].startswith("find")):
            break
    else:
        return []
    word, end = s.low[index], index
    while end > start and s.low[end - 1] in _OPINION_LINKS:
        end -= 1
    if s.low[start] in ("it", "them", "him", "her", "his", "their"):
        thing = c.topic
    else:
        whole = phrase_end(s, start) >= end and (s.low[end] in w.AUXILIARIES or _is_taste(c, start, end))
        general = end > start and s.low[start] not in w.VAGUE and s.low[end - 1] not in w.REMARKS
        thing = retold(s.text(start, end)) if whole and general else ""
    predicate = "dislikes" if word in w.BLAME else "likes"
    if not thing:
        return []
    if c.mood & (NOT | ENDED) or "less" in s.low[end:index]:
        return [Finding(thing, start, index + 1, predicate, predicate, mood=ENDED)]
    return [Finding(thing, start, index + 1, predicate, text=f"{c.subject.name} finds {thing} {word}")]


def read_verdict(c: Clause) -> list[Finding]:
    """ "I saw Dune and it was superb", "Dune was superb": a verdict on something named, or once liked."""
    s, (_, kinds, start, end) = c.s, c.subject
    index = skip(s, c.start, w.ADVERBS | {"a", "an", "such", "bit", "little"})
    word = s.low[index]
    if not _is_verdict(s, index):
        return []
    if kinds & SELF or s.low[start] in ("it", "it's", "they", "they're"):
        thing = c.topic if not c.topic.islower() or "used" in s.low[max(0, start - 20) : start] else ""
    else:
        named = name_end(s, start) == end and (start or end > 1 or s.low[0][0] == QUOTE)
        thing = s.text(start, end) if named and s.low[start] not in w.CALENDAR else ""
    if not thing or c.mood & (NOT | ENDED):
        return []
    predicate = "likes" if word in w.PRAISE else "dislikes"
    return [Finding(thing, start, index + 1, predicate, subject=c.me, text=f"{c.me} finds {thing} {word}")]


def read_liked(c: Clause) -> list[Finding]:
    """ "Jazz isn't my thing": the subject is what is liked."""
    s, (_, _, start, end) = c.s, c.subject
    if phrase_end(s, c.start) > c.start and s.low[c.start] != "at":
        return []
    if s.low[start] in ("it", "it's", "they", "they're", "he", "he's", "she", "she's", "his", "her", "their"):
        return [Finding(c.topic, c.start, c.start, subject=c.me)] if c.topic else []
    if s.low[start] == "the" and not s.is_specific(start + 1, end):
        return []
    if s.low[start] in w.VAGUE or not stands_alone(s, start, end) or s.low[end - 1] in w.REMARKS:
        return []
    return [Finding(retold(s.text(start, end)), start, c.start, subject=c.me)]
