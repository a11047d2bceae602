"""A clause's findings as claims: what its tense and negation make of them, when they hold, and their text."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from muninn.model.claims import Claim
from muninn.model.predicates import FactType, predicate_of
from muninn.text import kinship
from muninn.text.extraction import words as w
from muninn.text.extraction.grammar import Clause, Finding, Mood
from muninn.text.extraction.phrases import date_in, lowered, names_in, retold
from muninn.text.salience import salience

_SECOND = timedelta(seconds=1)
_DENIED = Mood.NOT | Mood.ENDED
_OVER = Mood.ENDED | Mood.USED_TO
_AT_FIRST = frozenset({"was", "initially", "first", "until", "before"})
_BASE_FORMS = {"is": "be", "has": "have", "studies": "study"}
_TYPES: dict[str, FactType] = {"plan": "profile", "graduated_from": "event"}
_SETTLED = ("lives_in", "works_at", "works_as", "diet", "marital_status")
"""These predicates replace the last value, so a statement about a short while must not set them."""


def claims_of(c: Clause, findings: list[Finding]) -> Iterator[Claim]:
    if c.rule.is_deed and c.mood & _DENIED:
        return
    for finding in findings:
        predicate, says = finding.predicate or c.rule.predicate, finding.says or c.rule.says
        known = predicate_of(predicate)
        type = _TYPES.get(predicate, known.type)
        mood, when = c.mood | c.rule.adds if finding.mood is None else finding.mood, None
        if finding.mood is None and known.family == "taste":
            if Mood.PAST in mood and not _AT_FIRST.isdisjoint(c.rest + c.verb):
                mood |= _OVER  # "I was into jazz" is over, where "I liked Dune" stands.
            if Mood.NOT in mood and predicate == "likes":
                predicate, mood = "dislikes", mood & _OVER
                says = "dislikes" if mood else "does not like"
        elif finding.mood is None or c.rule.is_deed:
            holds, when = _time_of(c, predicate, type, mood)
            if not holds:
                continue
        subject = finding.subject or c.subject.name
        text = finding.text or _text(c, subject, says, finding.object, mood)
        exclusive = known.exclusive if finding.exclusive is None else finding.exclusive
        names = names_in(finding.object)
        yield Claim(
            subject=subject,
            predicate=predicate,
            object=finding.object,
            type=type,
            text=text,
            negated=bool(mood & _DENIED),
            ended=Mood.ENDED in mood,
            exclusive=exclusive and subject.rpartition("'s ")[2] not in kinship.ONE_OF_MANY,
            when=when,
            entities=names if subject == c.me else (subject, *names),
            salience=salience(text, type=type),
        )


def _time_of(c: Clause, predicate: str, type: FactType, mood: Mood) -> tuple[bool, datetime | None]:
    """Whether the clause says something of the present, and from when if it dates itself."""
    if not c.rule.is_deed:
        is_over = Mood.PAST in mood or (Mood.PERFECT in mood and {"since", "for"}.isdisjoint(c.rest))
        if Mood.ENDED in mood or is_over or predicate not in _SETTLED:
            return Mood.ENDED in mood or not is_over or c.verb[-1] == "to", None
    around = lowered([*c.before[-6:], ";", *c.rest])
    date = (found := date_in(around, c.at)) and found[2]
    if (date and date.since > c.at) or (predicate in _SETTLED and _is_passing(c, around)):
        return False, None
    if not date:
        return type == "event" or not c.rule.is_deed or w.LONG_AGO.isdisjoint(around), None
    if not c.rule.is_deed:
        return True, date.since if "since" in around else None
    # A change is placed at the end of its period, so that it follows whatever was said during that period.
    return True, date.since if type == "event" else min(date.until - _SECOND, c.at)


def _is_passing(c: Clause, around: list[str]) -> bool:
    """Whether a clause is about a short while.

    "I'm based in Oslo this week" is no move, and "I work at a bar on weekends" is no change of job.
    """
    if "been" in c.verb or Mood.PERFECT in c.mood:
        return False
    leads = ("for",) if c.rule.is_deed else ("for", "on", "this", "in", "at", "during")
    spans = (around[index + 1 : index + 4] for index, word in enumerate(around) if word in leads)
    just_now = not c.rule.is_deed and not {"today", "tonight", "until", "till"}.isdisjoint(around)
    return just_now or "also" in c.verb or any(not w.SHORT_WHILES.isdisjoint(span) for span in spans)


def _base(says: str) -> str:
    verb, space, rest = says.partition(" ")
    return _BASE_FORMS.get(verb, verb.removesuffix("s")) + space + rest


def _phrase(says: str, mood: Mood) -> str:
    """`says`, which is in the present, as negated or ended."""
    denial = "no longer" if Mood.ENDED in mood else "not"
    if not mood & _DENIED:
        return says
    if says.startswith("'s "):
        return f"{says} {denial}"
    if Mood.USED_TO in mood:
        return f"used to {_base(says)}"
    if says.partition(" ")[0] == "is":
        return f"is {denial}{says[2:]}"
    return f"no longer {says}" if Mood.ENDED in mood else f"does not {_base(says)}"


def _text(c: Clause, subject: str, says: str, thing: str, mood: Mood) -> str:
    says = says.removesuffix(" to") if thing.startswith("to ") else says
    if not says:
        verb = retold([word for word in c.verb if word not in w.ADVERBS])
        phrase = verb.replace("have ", "has ").replace("were ", "was ").replace("am ", "is ")
        phrase = phrase.replace(" from", " to") if "to" in c.rest[1:6] and not mood & _DENIED else phrase
    elif subject.rpartition(" ")[2] in kinship.GROUPS - {"family"} and not mood & _DENIED:
        phrase = _base(says).replace("be ", "are ", 1)
    else:
        phrase = _phrase(says, mood)
    return f"{subject}{phrase} {thing}" if phrase.startswith("'") else f"{subject} {phrase} {thing}"
