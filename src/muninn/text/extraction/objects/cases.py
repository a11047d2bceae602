"""Readers of intents, issues and resolutions."""

from muninn.model.normal_forms import matter_of
from muninn.text.extraction import words as w
from muninn.text.extraction.objects.reading import Clause, Finding, finding_of, head_of, read_thing, skip
from muninn.text.extraction.phrases import (
    LONGEST,
    phrase_end,
    retold,
    stands_alone,
    trimmed,
)
from muninn.text.extraction.verbs import ENDED, NOT, PAST, SELF, WE


def _read_case(c: Clause) -> list[Finding]:
    """An object, with the number that opens its sentence: "For order 7731, I want a refund"."""
    s, found = c.s, read_thing(c)[:1]
    number = 1 + (s.low[0] in ("for", "on", "regarding"))
    if not (found and number + 1 <= c.subject.start <= number + 2 and s.low[number - 1] in w.NUMBERED):
        return found
    matter, case = matter_of(found[0].object), s.text(number - 1, number + 1)
    known = matter.remedy and not matter.reference and matter_of(case).reference
    return [found[0]._replace(object=f"{found[0].object} for {case}")] if known else found


def read_wish(c: Clause) -> list[Finding]:
    s, start = c.s, c.start
    if s.low[start] == "to":
        return []
    return [
        one
        for one in _read_case(c)
        if s.low[start] in w.ARTICLES | {"my"} or s.is_specific(one.start, one.end)
        if _is_concrete(c, one) and s.low[head_of(s, one.start, one.end)] not in w.ABSTRACTIONS
    ]


def _is_concrete(c: Clause, wish: Finding) -> bool:
    """For a mere name, which may be a common noun with a capital ("Success needs work"), more is asked."""
    return (
        bool(c.subject.kinds & (SELF | WE))
        or c.frame.says not in ("needs", "needs to")
        or bool(matter_of(wish.object).remedy)
    )


def read_action(c: Clause) -> list[Finding]:
    s, start = c.s, skip(c.s, c.start, w.ADVERBS)
    verb = s.low[start]
    if s.low[c.verb] == "going" and s.low[c.verb - 1] in ("been", "started"):
        return []
    if verb in w.NEVER_SPECIFIC or s.low[start + 1] == "sure" or not verb.isalpha() or verb in w.PHRASE_ENDS:
        return []
    end = phrase_end(s, start + 1)
    while s.low[end] in ("today", "tonight", "tomorrow", "more", "than", "over") and end - start < LONGEST:
        end = phrase_end(s, end + 1)
    end = trimmed(s, start + 1, end)
    if s.is_name(start) or verb in w.ARTICLES | w.POSSESSIVES:  # "I'm going to Rome"
        going = s.low[c.start - 2] == "going" and s.is_specific(start, end) and stands_alone(s, start, end)
        return [Finding(f"to go to {retold(s.text(start, end))}", start, end, says="plans")] if going else []
    if end - start == 1 and verb in w.WHOLE_ACTIONS:
        return [Finding(f"to {verb}", start, end)]
    if not stands_alone(s, start + 1, end) or s.low[end] in ("how", "what", "that", "why"):
        return []
    if s.low[head_of(s, start + 1, end)] in w.REMARKS | w.ABSTRACTIONS:
        return []
    found = Finding(f"to {retold(s.text(start, end))}", start, end)
    if verb in w.SPEECH_VERBS and not s.is_specific(start, end):
        has_object = s.low[start + 1] in ("a", "an") and verb in (
            "get",
            "run",
            "start",
            "take",
            "find",
            "have",
        )
        if not (has_object or (verb == "learn" and s.low[start + 1] not in ("more", "about"))):
            return []
    return [found] if _is_concrete(c, found) else []


def read_matter(c: Clause) -> list[Finding]:
    """The object of a complaint or of its settlement."""
    s = c.s
    if c.frame.predicate == "issue":
        end = trimmed(s, c.start, phrase_end(s, c.start))
        complete = stands_alone(s, c.start, end) or (end == c.start and s.low[c.start - 1] == "in")
        if not complete or s.low[c.start] in ("understanding", "grasping", "following") or c.mood & NOT:
            return []
        found = finding_of(s, c.verb, end)
        return [found._replace(text=f"{c.subject.name} reports a problem: {found.object}")]
    things = _read_case(c)
    if things and c.frame.predicate in ("received", "accepted", "wants"):
        matter = matter_of(things[0].object)
        if not (matter.remedy or matter.kind or matter.thing in w.DELIVERIES):
            return []
    return things


def read_remedy(c: Clause) -> list[Finding]:
    """ "I took store credit for order 7731", unlike "I took credit for the idea"."""
    things = _read_case(c)
    matter = matter_of(things[0].object) if things else None
    settles = (
        matter and matter.remedy and (matter.reference or (matter.remedy == "refund" and not matter.thing))
    )
    return things if settles else []


def read_redress(c: Clause) -> list[Finding]:
    """ "They refunded order 7731", "They sent me a replacement for order 7731"."""
    s, verb = c.s, c.s.low[c.verb : c.start]
    if {"refunded", "reimbursed", "replaced"}.isdisjoint(verb):
        found = read_remedy(c)
    else:
        remedy = "a replacement" if "replaced" in verb else "a refund"
        found = [
            one._replace(object=f"{remedy} for {one.object}")
            for one in read_thing(c)[:1]
            if matter_of(one.object).reference or s.low[one.end - 1] in w.DELIVERIES
        ]
    return [one._replace(says="received") for one in found]


def read_keeping(c: Clause) -> list[Finding]:
    """To keep an order or a subscription settles a wish to be rid of it."""
    return [
        one._replace(object=f"to keep {one.object}", says="decided")
        for one in read_thing(c)[:1]
        if matter_of(one.object).reference or c.s.low[one.end - 1] in w.DELIVERIES
    ]


def read_request(c: Clause) -> list[Finding]:
    """ "Please cancel order 7731", unlike "please replace the second word"."""
    found = read_action(c._replace(start=c.start - 1))
    return found if found and (c.s.low[c.start] == "my" or matter_of(found[0].object).kind) else []


_ACTIVE_SIGNS = w.PARTICLES | w.ARTICLES | {"into", "to"}


def read_state(c: Clause) -> list[Finding]:
    """ "My router is broken", "Order 7731 was refunded": the whole statement is the object."""
    s, (_, _, start, last) = c.s, c.subject
    determiner, head, after = s.low[start], s.low[last - 1], s.low[c.start]
    if head in w.RELATIONS or head in w.REMARKS or not w.POINTING.isdisjoint(s.low[start + 1 : last]):
        return []
    if after in _ACTIVE_SIGNS and s.low[c.start - 1] != "broke":  # "The test failed to …", "… fixed the bug"
        return []
    first = start + (determiner in ("my", "our", "your", "the"))
    if first == start or c.frame.predicate in ("received", "cancelled"):
        matter = matter_of(s.text(first, last))
        planned = c.frame.predicate == "cancelled" and (head in w.MILESTONES or matter.action == "go")
        if not (matter.remedy or matter.reference or head in w.DELIVERIES or head in w.TOOLS or planned):
            return []
    end = trimmed(s, c.start, phrase_end(s, c.start))
    end = end if w.POINTING.isdisjoint(s.low[c.start : end]) and end - c.start <= LONGEST else c.start
    predicate = c.frame.predicate
    if c.mood & (NOT | ENDED):
        if predicate == "issue" and not (c.mood & ENDED or s.low[end] == "anymore"):
            return []
        # "No longer broken" is a resolution, and "still not fixed" an issue.
        predicate, end = "resolved" if predicate == "issue" else "issue", end + (s.low[end] == "anymore")
        if c.frame.predicate == "cancelled":
            return []
    elif c.mood & PAST and s.low[c.start - 1] in ("down", "stuck"):
        return []
    statement = retold(s.text(first, end))
    lead = f"{c.me}'s " if determiner in ("my", "our") else "the " if first > start else ""
    return [Finding(statement, first, end, predicate, subject=c.me, text=lead + statement)]
