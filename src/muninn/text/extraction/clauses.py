"""Finds the clauses of a sentence that assert something, and reads each: subject, auxiliaries, verb, object."""

from collections.abc import Iterator

from muninn.text.extraction import words as w
from muninn.text.extraction.objects import READERS, Clause, Finding, Subject
from muninn.text.extraction.objects.tastes import read_turn
from muninn.text.extraction.phrases import antecedent, name_end, names_in, phrase_end, stands_alone
from muninn.text.extraction.sentences import QUOTE, Sentence
from muninn.text.extraction.verbs import (
    BASE,
    BE,
    DOING,
    ENDED,
    HAVE,
    NOT,
    PAST,
    PERSON,
    RESET,
    SELF,
    THEY,
    THING,
    TOPIC,
    UNSAID,
    USED_TO,
    VERBS,
    WE,
    WOULD,
    Node,
)

Reading = tuple[Clause, list[Finding]]

_PRONOUNS = {
    "i": (SELF, 0),
    "i'm": (SELF, BE),
    "im": (SELF, BE),
    "i've": (SELF, HAVE),
    "ive": (SELF, HAVE),
    "i'd": (SELF, WOULD),
    "we": (WE, 0),
    "we're": (WE, BE),
    "we've": (WE, HAVE),
    "we'd": (WE, WOULD),
    "he": (PERSON, 0),
    "she": (PERSON, 0),
    "he's": (PERSON, BE),
    "she's": (PERSON, BE),
    "it": (TOPIC, 0),
    "they": (TOPIC, 0),
    "it's": (TOPIC, BE),
    "they're": (TOPIC, BE),
}
_BOUNDARIES = w.PUNCTUATION | w.CONJUNCTIONS | w.OPENERS | w.FACTIVES
_SCOPES = w.SUPPOSING | w.REPORTING | w.OPINING | w.FICTIONS
_SIGNPOSTS = _BOUNDARIES | _SCOPES | {"i'm", "i've", "we", "my"}
_NOT_SUBJECTS = (
    (w.NOT_NAMES | {"a", "an"}) - _PRONOUNS.keys() - {"you", "your", "me", "i'll", "we'll", "they've"}
)
_SUBJECT_ENDS = (
    w.PUNCTUATION | w.SUBJECT_PRONOUNS | w.QUESTION_WORDS | w.CONJUNCTIONS | _SCOPES - w.FICTIONS | {"that"}
)
_COMMON_ENDINGS = ("ing", "tion", "ness", "ment", "ity", "ogy", "ism")
_TOPICAL = (
    "lapse",
    "belief",
    "esteem",
    "mention",
    "taste",
    "title",
    "liked",
    "opinion",
    "verdict",
    "pronoun",
    "place",
    "tool",
    "thing",
    "role",
)
_LONGEST_SUBJECT = 7
_LONGEST_VERB = 10


class Reader:
    """Reads one message. It remembers whom and what the last clause was about, for pronouns."""

    def __init__(self, me: str, voices: int) -> None:
        self.me = me
        self.voices = voices
        """The kinds of subject that this message can speak for."""
        self.topic = ""
        self.person = ""

    def read(self, s: Sentence) -> Iterator[Reading]:
        low = s.low
        last: Reading | None = None
        resume, unread, found = 0, -1, False
        for index in _starts(s):
            if index < resume:
                continue
            reading = self._continued(s, index, last, resume) if last else None
            if reading is None and low[index] not in _NOT_SUBJECTS:
                reading = self._clause(s, index)
            if reading is None and index == 0 and s.low[0] not in _PRONOUNS:
                reading = self._unsaid(s)
            if reading is None and 0 <= unread < index and _goes_on(low, unread, index):
                reading = self._predicate(s, Subject(self.me, SELF & self.voices, index, index), index, 0)
            if reading is None:
                if low[index] in _PRONOUNS:
                    unread = index if low[index] in ("i", "i've") else -1
                if low[index] in ("i", "we") and low[index + 1].endswith("ed"):
                    self.topic = ""
                continue
            clause, findings = last = reading
            resume = max(finding.end for finding in findings)
            if not _taken_back(s, resume):
                found = True
                self._remember(clause, findings)
                yield reading
        if last and found and (turn := read_turn(*last)):
            yield last[0]._replace(mood=0, frame=last[0].frame._replace(reader="opinion")), turn
        if not found and s.length > 5:
            self.topic = self.person = ""

    def _remember(self, clause: Clause, findings: list[Finding]) -> None:
        first, reader = findings[0], clause.frame.reader
        if reader == "action":
            self.topic = "".join(names_in(clause.s, first.start, first.end)[:1])
        else:
            self.topic = first.object if reader in _TOPICAL and len(findings) == 1 else ""
        if clause.subject.kinds & PERSON and not first.subject:
            self.person = clause.subject.name
        else:
            self.person = first.object if first.predicate.rpartition("_")[2] in w.RELATIONS else ""

    def _continued(self, s: Sentence, index: int, last: Reading, resume: int) -> Reading | None:
        """A clause that shares the subject of the last: "I live in Berlin and work at Acme"."""
        clause, findings = last
        gap = s.low[max(resume, index - 7) : index]
        if (
            s.low[index] == "it's"
            and "now" in gap
            and clause.mood & ENDED
            and clause.frame.reader in ("attribute", "role")
        ):
            return _replaced(clause._replace(mood=BE, start=index + 1), findings[0])
        if len(gap) > 6 or clause.frame.reader == "action" or findings[0].object.startswith("to "):
            return None
        if not ("and" in gap or "but" in gap or "," in gap) or (
            s.low[index] not in VERBS.children and s.low[index] not in w.ADVERBS
        ):
            return None
        if "to" in gap or not w.SUBJECT_PRONOUNS.isdisjoint(gap):
            return None
        fresh = "but" in gap or "now" in gap or s.low[index] == "now"
        if clause.mood & NOT and not fresh and s.low[index] not in w.AUXILIARIES:
            return None
        mood = ENDED | USED_TO if clause.mood & USED_TO and not fresh else 0
        subject = clause.subject._replace(
            start=index, end=index, kinds=clause.subject.kinds & (SELF | WE | PERSON)
        )
        reading = self._predicate(s, subject, index, mood)
        if reading is None and clause.mood & BE and not fresh:
            return self._predicate(s, subject, index, clause.mood & (BE | PAST | ENDED | USED_TO))
        return reading

    def _unsaid(self, s: Sentence) -> Reading | None:
        """A note with no subject: "Prefers dark mode", "Just moved to Lisbon", "Call me Sam"."""
        first = s.low[0]
        if not self.voices & SELF or (
            first not in VERBS.children and first not in ("just", "recently", "finally")
        ):
            return None
        # "Living in Lisbon now", unlike "Living in Lisbon for a year was hard".
        ongoing = first in ("living", "working") and s.low[s.length - 1] == "now" and s.length < 7
        mood = BE * (ongoing or first in ("allergic", "based"))
        reading = self._predicate(s, Subject(self.me, UNSAID, 0, 0), 0, mood)
        if reading is None:
            return None
        clause = reading[0]
        # A bare verb is an order, and "Works for Linux" is not about the writer.
        stated = (
            clause.frame.deed or clause.frame.subjects == UNSAID or clause.mood & BE or first.endswith("s")
        )
        return reading if stated and s.low[:2] != ["works", "for"] else None

    def _clause(self, s: Sentence, start: int) -> Reading | None:
        low = s.low
        if low[start] in ("me", "i'll", "we'll"):
            return self._own_clause(s, start)
        if low[start : start + 2] == ["you", "can"] and self.voices & SELF:  # "You can reach me at …"
            reading = self._predicate(s, Subject(self.me, UNSAID, start, start + 2), start + 2, 0)
            return reading if reading and reading[0].frame.subjects == UNSAID else None
        if low[start] in ("they", "they've"):
            they = Subject(self.me, THEY & self.voices, start, start + 1)
            if (reading := self._predicate(s, they, start + 1, 0)) or low[start] == "they've":
                return reading
        if low[start] == "you":
            return None
        if pronoun := _PRONOUNS.get(low[start]):
            kinds, mood = pronoun
            if kinds == PERSON:
                kinds = (PERSON if self.person else 0) | (TOPIC if self.topic else 0)
            if not kinds & self.voices or (kinds == TOPIC and not self.topic):
                return None
            subject = Subject(self.person if kinds & PERSON else self.me, kinds, start, start + 1)
            return self._predicate(s, subject, start + 1, mood) or self._doing(s, subject)
        for end in range(start + 1, min(s.length, start + _LONGEST_SUBJECT + 1)):
            word = low[end]
            if word in VERBS.children or word in w.ADVERBS:
                reading = self._predicate(s, self._subject(s, start, end), end, 0)
                if reading or word in w.AUXILIARIES:
                    return reading

            if word in _SUBJECT_ENDS:
                break
        return None

    def _own_clause(self, s: Sentence, start: int) -> Reading | None:
        """ "Me and my wife moved", "I'll take a replacement"."""
        low, end = s.low, start + 1
        if low[start : start + 2] == ["me", "and"]:
            end = start + 4 if low[start + 2] == "my" else name_end(s, start + 2)
        elif low[start] == "me" or low[end + (low[end] == "just")] not in ("take", "accept", "go"):
            return None
        return self._predicate(s, Subject(self.me, WE & self.voices, start, end), min(end, s.length), 0)

    def _doing(self, s: Sentence, subject: Subject) -> Reading | None:
        """A deed whose verb is in no table: "I painted a sunset last year"."""
        verb = subject.end + (s.low[subject.end] in ("just", "also", "finally", "actually"))
        if not _is_past(s.low[verb]) or s.low[subject.start] not in ("i", "we"):
            return None
        clause = Clause(s, subject, DOING, 0, verb, verb + 1, self.me, self.topic)
        return (clause, findings) if (findings := READERS[DOING.reader](clause)) else None

    def _subject(self, s: Sentence, start: int, end: int) -> Subject:
        first, head = s.low[start], s.low[end - 1]
        name, kinds = "", TOPIC
        if head in w.THE_USER and end - start == 1 + (first == "the"):
            name, kinds = self.me, SELF
        elif first in ("my", "our"):
            if not self.voices & SELF or end == start + 1:
                return Subject("", 0, start, end)
            owned = s.text(start + 1, end)
            name, kinds = f"{self.me}'s {w.FORMAL.get(owned.lower(), owned)}", THING
            if head in w.RELATIONS:
                kinds |= PERSON
            elif s.is_name(end - 1) and end - start in (3, 4) and s.low[end - 2] in w.RELATIONS:
                name, kinds = s.words[end - 1], PERSON
        elif first == "your":
            name, kinds = s.text(start + 1, end), 0 if self.voices & SELF else THING
        elif first == "the":
            name, kinds = s.text(start + 1, end), (THING | TOPIC if end > start + 1 else 0)
        elif s.is_name(start) and first not in w.POSSESSIVES:
            name, kinds = s.text(start, end), THING | TOPIC
            common = start == 0 and end == 1 and len(first) > 6 and first.endswith(_COMMON_ENDINGS)
            if (
                name_end(s, start) >= end
                and not common
                and first[0] != QUOTE
                and first not in w.NUMBERED
                and not head.endswith("'s")
            ) or (head in w.RELATIONS and s.low[end - 2].endswith("'s")):
                kinds |= PERSON
        elif first in w.NUMBERED:
            name, kinds = s.text(start, end), THING
        return Subject(name, kinds & self.voices, start, end)

    def _predicate(self, s: Sentence, subject: Subject, start: int, mood: int) -> Reading | None:
        """The longest verb phrase at `start` whose object fits, after any auxiliaries."""
        if not subject.kinds or start - subject.end > _LONGEST_VERB:
            return None
        for node, verb, end in reversed(_paths(s, start)):
            for needs, forbids, adds, frame in node.endings:
                if mood & forbids or mood & needs != needs:
                    continue
                if frame is None:
                    if adds & mood & NOT:  # "I don't not like it"
                        continue
                    after = mood & ~(HAVE | BE) if adds & RESET else mood | adds
                    if reading := self._predicate(s, subject, end, after):
                        return reading
                elif frame.subjects & subject.kinds:
                    if adds & BASE and _needs_third_person(s, subject, verb):
                        continue
                    clause = Clause(s, subject, frame, mood | adds, verb, end, self.me, self.topic)
                    if findings := READERS[frame.reader](clause):
                        return clause, findings
        return None


def _goes_on(low: list[str], subject: int, index: int) -> bool:
    """Whether the "I" of an unread clause is the subject at `index`: "I packed up and moved to Lisbon"."""
    if low[index - 2 : index] in (["and", "now"], ["but", "now"]):
        return True
    if low[index - 1] != "and" or low[index] not in ("moved", "relocated", "joined"):
        return False
    plain = _is_past(low[subject + 1]) or low[subject + 1] in ("got", "left", "quit")
    own = not any(word in w.SUBJECT_PRONOUNS or word in ("who", "that") for word in low[subject + 1 : index])
    return plain and own


def _is_past(verb: str) -> bool:
    """Whether it tells of a deed."""
    return (
        verb in w.PAST_FORMS or (verb.endswith("ed") and not verb.endswith("eed"))
    ) and verb not in w.NOT_DEEDS


def _replaced(c: Clause, old: Finding) -> Reading | None:
    """The new value in "my manager used to be Ana, but now it's Bob"."""
    end = phrase_end(c.s, c.start)
    alike = c.s.is_specific(c.start, end) or not c.s.is_specific(max(1, old.start), old.end)
    if (
        not alike
        or not stands_alone(c.s, c.start, end)
        or c.s.low[c.start] in w.JUDGEMENTS | w.BLAME | w.ADVERBS
    ):
        return None
    return c, [old._replace(object=c.s.text(c.start, end), start=c.start, end=end, text="", mood=0)]


def _needs_third_person(s: Sentence, subject: Subject, verb: int) -> bool:
    """Whether a bare verb disagrees with its subject, as "like" does in "Tools like Figma"."""
    if subject.kinds & (SELF | WE | UNSAID) or not subject.kinds & PERSON:
        return False
    plural = s.low[subject.end - 1] in w.PLURAL_KIN or s.low[subject.end - 1] == "family"
    return not plural and all(word in w.ADVERBS for word in s.low[subject.end : verb])


def _paths(s: Sentence, start: int) -> list[tuple[Node, int, int]]:
    """Each node of the verb tree that the words from `start` reach, with where its phrase starts and ends."""
    low, node, index = s.low, VERBS, start
    while low[index] in w.ADVERBS and low[index] not in node.children:
        index += 1 + (low[index + 1 : index + 3] == [",", low[index]])  # "really, really"
        if index - start > _LONGEST_VERB:
            return []
    verb = index
    paths = [(node, verb, index)]
    while index - start < _LONGEST_VERB:
        word = low[index]
        index += 1
        if child := node.children.get(word):
            node = child
            paths.append((node, verb, index))
        elif word not in w.INFIXES:
            break
    return paths


def _starts(s: Sentence) -> list[int]:
    """Where a clause can start, outside what is only supposed, believed or reported."""
    low = s.low
    starts = [] if low[0] in w.SUPPOSING else [0]
    closers: tuple[str, ...] = ()
    for index, word in enumerate(low[: s.length]):
        if word not in _SIGNPOSTS:
            continue
        if closers:
            if word not in closers:
                continue
            closers = ()
        if word in _SCOPES:
            closers = _closers(low, index)
            continue
        if (
            word in ("i", "i'm", "i've", "we", "my")
            and index
            and starts[-1:] != [index]
            and _leads_in(s, index)
        ):
            starts.append(index)
        if word == "my" and low[index - 2 : index] == ["one", "of"] and starts[-1:] == [index - 2]:
            starts.append(index)
        if word in w.FACTIVES:
            if low[index - 1] not in ("don't", "not", "didn't", "never") or word == "forget":
                starts.append(index + 1 + (low[index + 1] == "that"))
        elif word in _BOUNDARIES and (word != "i" or low[index + 1] in _PRONOUNS):
            starts.append(index + 1)
    return starts


def _closers(low: list[str], index: int) -> tuple[str, ...]:
    """The words that end the doubt which `low[index]` casts, if it casts any."""
    word, before = low[index], low[index - 1]
    if word in w.SUPPOSING:
        return (";", "but")
    if word in w.REPORTING:
        own = before in ("i", "i'd") or (
            before in ("to", "must") and word == "say" and low[index - 2] != "how"
        )
        return () if own else (";", "but")
    if word in w.OPINING:
        return () if low[index + 1] in w.PUNCTUATION else (",", ";", "but")
    return (";", "but") if low[index - 2] == "in" and index < 4 else ()


def _leads_in(s: Sentence, index: int) -> bool:
    """Whether "I" starts a statement after "how much", a date, or the name that ends an unpunctuated one."""
    low = s.low
    if low[index - 2 : index] == ["how", "much"]:
        return low[0] not in w.QUESTION_WORDS
    if antecedent(s, index) or (3 < index < 8 and low[:4] == ["when", "it", "comes", "to"]):
        return True
    if low[index - 1] in w.CLEFTS:  # "What I love is …"
        return index < 4 and "is" in low[index + 2 : index + 6]
    if (low[index - 2], low[index - 1]) in w.PREAMBLES or low[index - 3 : index] == ["reminds", "me", "that"]:
        return True
    if index == 3 and low[0] in ("for", "on", "regarding") and low[1] in w.NUMBERED:
        return True
    if low[0] == "after" and 2 < index < 7 and "years" in low[1:index] and s.is_name(index - 1):
        return True
    return (
        index < 7
        and low[index - 1] not in w.NOT_NAMES
        and any(i in s.dates and s.dates[i][0] == index for i in range(min(index, 3)))
    )


def _taken_back(s: Sentence, end: int) -> bool:
    """Whether the words after an object make it conditional, doubtful or someone else's."""
    low = s.low
    for _ in range(3):
        if end >= s.length:
            return False
        if low[end] in w.DOUBTS - {"not"} or (low[end] == "only" and low[end + 1] == "if"):
            return True
        if low[end : end + 2] == ["in", "my"] and low[end + 2] in w.FICTIONS:
            return True
        if low[end] in w.PUNCTUATION:
            break
        if low[end] in w.CONJUNCTIONS:
            return False
        end = max(end + 1, phrase_end(s, end))
    if low[end] not in (",", ";", "("):
        return False
    aside = low[end + 1 : end + 4]
    if (
        aside[0] in ("maybe", "perhaps", "probably", "possibly", "supposedly", "or", "said", "says")
        and aside[1] not in w.SUBJECT_PRONOUNS
    ):
        return True
    if aside[1] in ("mean", "wait", "said", "says"):
        return aside[2] != "," or aside[1] == "wait"
    return aside[1] in w.AFTERTHOUGHTS and aside[2] in w.PUNCTUATION
