"""Readers of homes, employers, jobs and what else follows "I am"."""

import re
from datetime import timedelta

from muninn.model.places import is_place
from muninn.text.extraction import words as w
from muninn.text.extraction.objects.reading import Clause, Finding, finding_of, head_of, read_tool, skip
from muninn.text.extraction.phrases import (
    date_near,
    name_end,
    phrase_end,
    trimmed,
    undated,
)
from muninn.text.extraction.sentences import Sentence
from muninn.text.extraction.verbs import BE, ENDED, NOT, SELF, USED_TO, WE

_POSTS = w.OCCUPATIONS | w.DEPARTMENTS
"""One can move to these within a company."""
_LIKE_A_COMPANY = re.compile(
    r"(?:tech|soft|corp|[^s]ex|ify|[.](?:io|ai|com))\b|\b(?:acme|labs?|systems|software|bank|group|solutions)\b"
)
_OF_WORK = (w.EMPLOYMENT - {"left"}) | _POSTS | w.EMPLOYERS | w.TOOLS | w.WORKING
_OUTING = timedelta(days=3)
_VAGUELY_THERE = frozenset({"shifted", "near", "outside", "up", "down"})
"""After these, only a well-known place is a home: "I live near Tesco"."""


def proper_end(s: Sentence, start: int) -> int:
    """The end of the name at `start`. In text typed without capitals, a few bare words may be one."""
    end = name_end(s, start)
    if end == start and s.words[0] == s.low[0]:
        end = phrase_end(s, start)
        end = undated(s, start, head_of(s, start, end) + 1) if end > start else end
        bare = s.low[start] not in w.NOT_NAMES | w.ARTICLES | w.POSSESSIVES and not s.low[start].endswith(
            "ing"
        )
        if not (bare and end - start <= 2 and s.low[start].isalpha() and s.caseless):
            return start
    end = undated(s, start, end)
    if end == start or s.low[end - 1].endswith("'s") or (s.low[start] in w.NOT_PLACES and end - start == 1):
        return start
    return end


def read_place(c: Clause) -> list[Finding]:
    s, start = c.s, c.start
    if s.low[start] in ("a", "an") and "in" in s.low[start + 2 : min(start + 5, phrase_end(s, start))]:
        start = s.low.index("in", start)  # "a small flat in Lisbon"
        start = start + 1 if s.low[start - 1] in w.DWELLINGS else c.start
    start = skip(s, start, w.DISTRICTS)
    end = proper_end(s, start)
    if (
        end == start
        or s.low[start] in w.TOOLS
        or s.low[start] in w.EMPLOYERS
        or (s.low[end] == "from" and s.low[end + 1] in w.TOOLS)
        or (s.low[c.verb] == "based" and c.subject.kinds & WE)  # It is said of a company.
        or (not _VAGUELY_THERE.isdisjoint(s.low[c.verb : c.start]) and not is_place(s.text(start, end)))
        or s.low[end - 1] in _POSTS
        or (s.low[end] == "as" and not w.OCCUPATIONS.isdisjoint(s.low[end + 1 : end + 4]))
        or (s.low[start] in w.NOT_PLACES and (s.low[end - 1][0].isdigit() or s.low[start] == "team"))
    ):
        return []
    if s.low[end] == "," and (region := name_end(s, end + 1)) > end + 1 and _closes(s, region):
        end = undated(s, start, region)
        end -= s.low[end - 1] == ","
    if not _closes(s, end) and s.low[end] not in ("area", "region"):
        return []
    found = finding_of(s, start, end)
    if c.frame.predicate == "plans":
        return [found._replace(object=f"to move to {found.object}", says="plans")]
    if c.frame.deed and s.low[end] == "from" and (left := proper_end(s, end + 1)) > end + 1:
        return _move(c, finding_of(s, end + 1, left), found)
    return [found]


def _move(c: Clause, old: Finding, new: Finding) -> list[Finding]:
    """It may be a change of job, team or tool. It then ends the first name, whichever that was."""
    names = (*old.object.split(","), *new.object.split(","))
    if c.frame.predicate != "lives_in" or any(map(is_place, names)) or "house" in c.s.low[c.verb : c.start]:
        return [new]
    if _OF_WORK.isdisjoint(c.s.low) and not _LIKE_A_COMPANY.search(" ".join(names).lower()):
        return [new]
    ended = old._replace(mood=ENDED, text=f"{c.subject.name} moved from {old.object} to {new.object}")
    return [ended._replace(predicate=predicate) for predicate in ("lives_in", "works_at")]


def read_dwelling(c: Clause) -> list[Finding]:
    """A place that stands apart from its verb: "live with my sister in Lisbon", "moved last month to Lisbon"."""
    s, start = c.s, c.start
    if s.low[start - 1] == "into":
        return read_place(c) if s.low[start] in ("a", "an") else []
    if c.frame.deed:
        link = s.dates[start][0] if start in s.dates else start
        return read_place(c._replace(start=link + 1)) if link > start and s.low[link] == "to" else []
    if c.mood & (NOT | ENDED) or "in" not in s.low[start + 1 : start + 4]:
        return []
    link = s.low.index("in", start + 1)
    company = (
        s.is_name(link - 1)
        or s.low[link - 1].removesuffix("s") in w.RELATIONS
        or s.low[link - 1] in w.RELATIONS
    )
    return read_place(c._replace(start=link + 1)) if company else []


def _closes(s: Sentence, index: int) -> bool:
    """Whether a name that ends before `index` is the whole object, unlike that in "the Berlin office"."""
    word = s.low[index]
    if word in w.AUXILIARIES:
        return False
    return (
        word in w.PREPOSITIONS
        or word in ("back", "about")
        or phrase_end(s, index) == index
        or index in s.dates
        or s.low[index + 1] in ("ago", "years")
    )


def read_employer(c: Clause) -> list[Finding]:
    s, start = c.s, c.start
    end = proper_end(s, start)
    if end == start:
        end = trimmed(s, start, phrase_end(s, start))
        described = (
            s.low[start] in ("a", "an") and end > start and s.low[head_of(s, start, end)] in w.WORKPLACES
        )
        return [finding_of(s, start, head_of(s, start, end) + 1)] if described else []
    if not _closes(s, end):
        return []
    if s.low[start] in w.NOT_PLACES and s.low[end - 1][0].isdigit():
        return []
    if not _is_for_work(c, end):
        return []
    found = [finding_of(s, start, end)]
    if s.low[end] == "as" and c.frame.predicate == "works_at":
        found += read_occupation(c._replace(start=end + 1))
    return found


def _is_for_work(c: Clause, end: int) -> bool:
    """One also joins a friend, a club or an app, and moves to a town."""
    s, start, verb = c.s, c.start, c.s.low[c.verb : c.start]
    is_known = s.text(start, end).lower() in w.EMPLOYERS
    titled = s.low[end] == "as" and not _POSTS.isdisjoint(s.low[end + 1 : end + 5])
    if verb in (["moved", "to"], ["switched", "to"]):
        return (titled and not is_place(s.text(start, end))) or (verb[0] == "moved" and is_known)
    if verb != ["joined"] or titled:
        return True
    if s.low[start] in w.FIRST_NAMES | w.RELATIONS:
        # A firm may have a person's full name.
        may_be_firm = _speaks_of_work(s) or (end - start > 1 and _lasts(c, end))
    else:
        may_be_firm = s.low[start] not in w.TOOLS or _speaks_of_work(s)
    return may_be_firm and not (
        (s.low[end] == "as" and not w.VISITORS.isdisjoint(s.low[end + 1 : end + 4]))
        or s.low[start] == "the"
        or not w.CLUBS.isdisjoint(s.low[start:end])
        or not {"for", "at", "to"}.isdisjoint(s.low[end : end + 2])
        or (s.low[end] in ("and", "&") and s.is_name(end + 1))
        or (s.low[end] in ("in", "on") and s.low[end + 1] in w.ARTICLES | w.POSSESSIVES)
    )


def _lasts(c: Clause, end: int) -> bool:
    """A model's note is of what lasts, and so is a date too wide for an outing: "in March"."""
    date = date_near(c.s, c.subject.start, end)
    return "user" in c.s.low[c.subject.start : c.verb] or bool(date and date.until - date.since > _OUTING)


def _speaks_of_work(s: Sentence) -> bool:
    return any(
        word in w.EMPLOYMENT
        and (word != "left" or (s.is_name(index + 1) and s.low[index + 1] not in w.TOOLS))
        for index, word in enumerate(s.low)
    )


def read_post(c: Clause) -> list[Finding]:
    """ "I'm at Globex now" names an employer only in a sentence about jobs, as "I work in sales at Globex" is."""
    s = c.s
    if s.low[c.start - 1] == "in":
        link = head_of(s, c.start, max(phrase_end(s, c.start), c.start + 1)) + 1
        return (
            read_employer(c._replace(start=link + 1))
            if s.low[link] == "at" and not c.mood & (NOT | ENDED)
            else []
        )
    if c.mood & ENDED and not c.mood & USED_TO and s.is_name(c.start):
        found = read_employer(c)
        return [one._replace(says=f"is {s.low[c.start - 1]}") for one in found]
    about_jobs = "jobs" in s.low[: c.verb] or "employers" in s.low[: c.verb]
    now = "now" in (s.low[c.start - 2], s.low[c.start + 1]) and s.low[c.start + 2] != "for"
    about_jobs |= now and s.low[c.start] in w.EMPLOYERS
    after = name_end(s, c.start)  # "I've been at Globex since June"
    about_jobs |= s.low[c.start - 1] == "at" and s.low[after] == "since" and s.low[after + 1] in w.MONTHS
    return read_employer(c) if about_jobs and s.is_name(c.start) else []


def read_diet(c: Clause) -> list[Finding]:
    s = c.s
    name = skip(s, c.start, w.ARTICLES | {"strict"})
    named = s.low[name] in w.NAMED_DIETS and (s.low[name + 1] == "diet" or phrase_end(s, name) == name + 1)
    return [Finding(s.low[name], name, name + 1 + (s.low[name + 1] == "diet"))] if named else []


def read_occupation(c: Clause) -> list[Finding]:
    """A job, and where it is held."""
    s, start = c.s, c.start
    end = phrase_end(s, start)
    end = undated(s, start, _noun_end(s, start, end)) if end > start else start
    first = start + (s.low[start] in w.ARTICLES)
    stated = c.frame.reader != "identity" and first > start
    if end <= first or not (stated or s.low[end - 1] in w.OCCUPATIONS):
        return []
    if s.low[start] in w.POSSESSIVES or s.low[end - 2] in w.JUDGEMENTS or s.low[end - 1] == "team":
        return []
    found = [
        finding_of(s, first, end, "works_as", f"works as {s.low[start]}" if first > start else "works as")
    ]
    link = end + (s.low[end] in ("living", "based", "working"))
    if c.frame.reader != "employer" and s.low[link] in ("at", "for"):
        employer = read_employer(c._replace(start=link + 1))[:1]
        found += [one._replace(predicate="works_at", says="works at") for one in employer]
    elif link > end and s.low[link] == "in" and s.low[end] != "working":
        home = read_place(c._replace(start=link + 1))
        found += [one._replace(predicate="lives_in", says="lives in") for one in home]
    return found


def read_identity(c: Clause) -> list[Finding]:
    """What follows a bare "I am": an age, a diet, a job, a name."""
    s, start = c.s, c.start
    first = start + (s.low[start] in ("a", "an"))
    end = phrase_end(s, first)
    if end == first or s.low[start] in w.PREPOSITIONS or s.low[start].endswith("ing"):
        return []
    if s.low[start - 1] in ("quit", "up", "stopped"):  # These stand for "no longer am" only before a verb.
        return []
    if s.low[first][0].isdigit():
        return _age(c, first, end)
    head = _noun_end(s, first, end) - 1
    noun, alone = s.low[head], end == start + 1
    if noun in w.DIETS and head - first < 2:
        return [Finding(noun, head, head + 1, "diet", "is")]
    if not c.mood & BE:
        return []
    if noun in w.MARITAL and alone:
        return [Finding(noun, first, end, "marital_status", "is")]
    if (noun in w.IDENTITIES and head - first < 3) or (noun in w.NATIONALITIES and alone):
        return [finding_of(s, start, head + 1, "is_a", "is")]
    if noun in ("fan", "lover", "enthusiast") and start < first < head:
        first = skip(s, first, w.ADVERBS)
        return (
            [finding_of(s, first, head, "likes", "is a fan of")._replace(end=head + 1)]
            if first < head
            else []
        )
    if noun in w.OCCUPATIONS and (first > start or s.low[start] == "the" or s.is_name(head)):
        return read_occupation(c)
    named = (
        s.low[c.subject.start] != "im"
        and c.subject.kinds & SELF
        and end - start <= 3
        and s.words[start].istitle()
        and name_end(s, start) == end
    )
    if named and s.low[start] not in w.JUDGEMENTS | w.NOT_NAMES and not noun.endswith(("'s", "ed")):
        return [finding_of(s, start, end, "name", "is called")]
    return []


def _age(c: Clause, start: int, end: int) -> list[Finding]:
    s = c.s
    age, _, unit = s.low[start].partition("-")
    if not age.isdecimal() or len(age) > 2:
        return []
    if unit == "year-old":
        return [
            Finding(age, start, start + 1, "age", "is aged"),
            *read_occupation(c._replace(start=start + 1)),
        ]
    stated = s.low[start + 1 : start + 3] == ["years", "old"] or (end == start + 1 and int(age) > 12)
    return [Finding(age, start, end, "age", "is aged")] if stated and not unit and start == c.start else []


def _noun_end(s: Sentence, start: int, end: int) -> int:
    """The end of "a nurse" in "a nurse living in Leeds"."""
    head = head_of(s, start, end)
    return head if head > start and s.low[head] in ("living", "based", "working") else head + 1


def read_change(c: Clause) -> list[Finding]:
    """ "From Berlin to Lisbon", "from Figma to Sketch"."""
    s = c.s
    if "to" not in s.low[c.start + 1 : c.start + 6]:
        left = read_place(c) if c.frame.predicate == "lives_in" else []
        return [one._replace(mood=ENDED, says="lives in") for one in left if is_place(one.object)]
    new = c._replace(start=s.low.index("to", c.start + 1) + 1)
    if c.frame.predicate == "lives_in" and (place := read_place(new)):
        return [each for old in read_place(c)[:1] for each in _move(c, old, place[0])]
    old = [one._replace(predicate="uses", says="uses", mood=ENDED) for one in read_tool(c)]
    return old + [one._replace(predicate="uses", says="switched to") for one in read_tool(new)]
