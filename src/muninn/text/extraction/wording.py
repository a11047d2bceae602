"""A clause's findings as claims: what its tense and negation make of them, when they hold, and their text."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from muninn.model.claims import Claim
from muninn.model.predicates import FactType, predicate_of
from muninn.text.dates import DateSpan
from muninn.text.extraction import words as w
from muninn.text.extraction.objects import Clause, Finding
from muninn.text.extraction.phrases import date_near, names_in, retold
from muninn.text.extraction.verbs import BE, ENDED, HAVE, NOT, PAST, PERFECT, RESET, USED_TO
from muninn.text.salience import salience

_SECOND = timedelta(seconds=1)
_TAIL = 8
_OVER = frozenset({"anymore", "longer", "used"})
_LONG_AGO = frozenset(
    {"when", "ago", "child", "kid", "teenager", "once", "first", "originally", "before", "college"}
)
_AT_FIRST = frozenset({"initially", "originally", "previously", "first"})
_BASE_FORMS = {"is": "be", "has": "have", "goes": "go", "watches": "watch", "studies": "study", "was": "be"}


class _Sense(NamedTuple):
    """What a finding asserts of its object."""

    predicate: str
    says: str
    type: FactType
    exclusive: bool
    mood: int
    when: datetime | None = None


def _base(says: str) -> str:
    verb, space, rest = says.partition(" ")
    return says if verb == "'s" else _BASE_FORMS.get(verb, verb.removesuffix("s")) + space + rest


def _tail(c: Clause, end: int) -> list[str]:
    """The rest of the clause after its object."""
    words = c.s.low[end : end + _TAIL]
    for index, word in enumerate(words):
        if word in w.PUNCTUATION or word in ("and", "but", "because"):
            return words[:index]
    return words


def _phrase(says: str, mood: int) -> str:
    """`says`, which is in the present, as negated or ended."""
    if not mood & (NOT | ENDED):
        return says
    if says.startswith("'s "):
        return f"{says} {'no longer' if mood & ENDED else 'not'}"
    verb, space, rest = says.partition(" ")
    base = _base(says)
    if mood & USED_TO:
        return f"used to {base}"
    if verb in ("is", "was"):
        return f"{verb} {'no longer' if mood & ENDED else 'not'}{space}{rest}"
    return f"no longer {says}" if mood & ENDED else f"does not {base}"


def _mood(c: Clause, finding: Finding, tail: list[str]) -> int:
    mood = 0 if finding.mood & RESET else c.mood | finding.mood
    if mood & NOT and not mood & PAST and (not _OVER.isdisjoint(tail) or tail[:2] == ["any", "more"]):
        return mood & ~NOT | ENDED
    # "I was into jazz" and "I liked it at first" are over, where "I liked Dune" stands.
    if mood & (PAST | NOT) == PAST and c.frame.reader == "taste":
        was = mood & BE and c.frame.says == "likes" and c.s.low[c.start - 1] != "by"
        if was or _was_so(c, finding.end, tail):
            return mood | ENDED | USED_TO
    if mood & PAST and not c.frame.deed and (mood & USED_TO or "until" in tail or tail[-1:] == ["before"]):
        return mood | ENDED | USED_TO
    return mood


def _was_so(c: Clause, end: int, tail: list[str]) -> bool:
    """Whether a clause is set in a past that is over."""
    lead, after = c.s.low[max(0, c.subject.start - 2) : c.verb], c.s.low[end + len(tail) :][:4]
    at_first = (
        not _AT_FIRST.isdisjoint(lead + tail)
        or tail[-1:] == ["before"]
        or "until" in tail
        or "past" in lead + tail
    )
    turned = "but" in after and not w.LATELY.isdisjoint(after)
    return bool(c.mood & USED_TO or (c.mood & PAST and (at_first or turned)))


def claims_of(c: Clause, findings: list[Finding]) -> Iterator[Claim]:
    if c.frame.reader == "mention":
        return
    end = max(finding.end for finding in findings)
    tail = _tail(c, end)
    if c.mood & NOT and c.frame.predicate == "likes" and _was_so(c, end, tail):  # "I didn't use to like it"
        c = c._replace(mood=ENDED | USED_TO, frame=c.frame._replace(predicate="dislikes", says="dislikes"))
    if (c.mood & NOT and (c.frame.deed or c.mood & ENDED)) or _is_passing(c, tail):
        return
    for finding in findings:
        known = predicate_of(finding.predicate or c.frame.predicate)
        stated = _Sense(
            finding.predicate or c.frame.predicate,
            finding.says or c.frame.says,
            c.frame.type or known.type,
            known.exclusive if finding.exclusive is None else finding.exclusive,
            _mood(c, finding, tail),
        )
        if c.frame.reader == "state":
            sense: _Sense | None = stated._replace(mood=0)
        elif c.frame.deed:
            sense = _as_deed(c, stated, findings[0].end, tail)
        elif known.family == "taste":
            sense = _as_taste(stated, finding)
        else:
            sense = _as_state(c, stated, finding.end, tail)
        if sense:
            yield _claim(c, finding, sense)


def _is_passing(c: Clause, tail: list[str]) -> bool:
    """Who is based in Oslo this week has not moved, and who also works at a bar on weekends has not changed jobs."""
    if c.frame.predicate not in ("lives_in", "works_at") or c.mood & (HAVE | PAST | PERFECT | ENDED | NOT):
        return False
    if "also" in c.s.low[c.subject.end : c.verb] and not w.SIDELINES.isdisjoint(tail):
        return True
    # "I moved to Oslo this week" and "I'm living in Oslo these days" are no such thing.
    leads = ("for",) if c.frame.deed or not c.mood & BE else ("for", "this")
    return any(
        word in leads and not w.SHORT_WHILES.isdisjoint(tail[index + 1 : index + 4])
        for index, word in enumerate(tail)
    ) or (bool(c.mood & BE) and tail[:1] in (["today"], ["tonight"]))


def _as_event(c: Clause, when: datetime | None) -> _Sense:
    """A past home or job, told as something that happened, which leaves the present one alone."""
    return _Sense("_".join(c.s.low[c.verb : c.start]) or "was", "", "event", False, 0, when)


def _end_of(c: Clause, date: DateSpan) -> datetime:
    """A change is placed at the end of its period, so that it follows whatever was said during that period."""
    return min(date.until - _SECOND, c.s.at)


def _as_deed(c: Clause, sense: _Sense, end: int, tail: list[str]) -> _Sense | None:
    date = date_near(c.s, c.subject.start, end)
    if date is None:
        return _as_event(c, None) if sense.exclusive and _is_old_news(c, tail) else sense
    if date.since > c.s.at:
        return None
    return sense._replace(when=date.since if sense.type == "event" else _end_of(c, date))


def _as_taste(sense: _Sense, finding: Finding) -> _Sense:
    """ "I don't like it" is a dislike, where "I don't like it any more" only ends a liking."""
    if sense.mood & NOT and not finding.mood and sense.predicate == "likes":
        says = _phrase("likes" if sense.says == "loves" else sense.says, NOT)
        return sense._replace(predicate="dislikes", says=says, mood=0)
    return sense


def _as_state(c: Clause, sense: _Sense, end: int, tail: list[str]) -> _Sense | None:
    if sense.mood & ENDED or c.frame.reader == "attribute" or sense.type == "issue":
        return sense
    auxiliaries = c.s.low[c.subject.end : c.verb]
    lasting = "since" in tail or "for" in tail or "always" in auxiliaries
    over = sense.mood & PAST or (sense.mood & PERFECT and not lasting)
    if over and (
        sense.mood & NOT or c.frame.reader not in ("place", "employer") or sense.predicate == "works_as"
    ):
        return None
    date = date_near(c.s, c.subject.start, end) if sense.type != "intent" else None
    if date and date.since > c.s.at:
        return None
    if over:
        return _as_event(c, date.since if date else None) if sense.type != "intent" else None
    if date and "since" in tail:
        return sense._replace(when=date.since)
    return sense._replace(when=_end_of(c, date)) if date and "started" in auxiliaries else sense


def _claim(c: Clause, finding: Finding, sense: _Sense) -> Claim:
    subject = finding.subject or c.subject.name
    relation = subject.rpartition("'s ")[2]
    text = finding.text or _text(c, subject, finding.object, sense)
    names = names_in(c.s, finding.start, finding.end)
    return Claim(
        subject=subject,
        predicate=sense.predicate,
        object=finding.object,
        type=sense.type,
        text=text,
        negated=bool(sense.mood & (NOT | ENDED)),
        ended=bool(sense.mood & ENDED),
        # "My friend" may be another friend each time.
        exclusive=sense.exclusive and (relation in w.ONE_OF_A_KIND or relation not in w.RELATIONS),
        when=sense.when,
        entities=names if subject == c.me else (subject, *names),
        salience=salience(text, type=sense.type),
    )


def _text(c: Clause, subject: str, thing: str, sense: _Sense) -> str:
    says = sense.says.removesuffix(" to") if thing.startswith("to ") else sense.says
    phrase = _phrase(says, sense.mood) if says else _as_said(c)
    if says and not sense.mood & (NOT | ENDED) and subject.rpartition(" ")[2] in w.PLURAL_KIN:
        phrase = _base(says).replace("be ", "are ", 1)
    return f"{subject}{phrase} {thing}" if phrase.startswith("'") else f"{subject} {phrase} {thing}"


def _is_old_news(c: Clause, tail: list[str]) -> bool:
    """Whether an undated change is from a life story, and so says nothing of the present."""
    before = c.s.low[max(0, c.subject.start - _TAIL) : c.verb]
    return c.mood & (HAVE | PAST) == HAVE | PAST or not _LONG_AGO.isdisjoint(tail + before)


def _as_said(c: Clause) -> str:
    words = c.s.low[c.verb : c.start] or ["is"]
    if c.frame.reader == "change":
        words[-1] = "to"
    if words[0] in ("been", "chosen", "taken"):
        words.insert(0, "has")
    return retold(" ".join(words)).replace("were ", "was ")
