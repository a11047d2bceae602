"""What a coding agent is given: a briefing as its session starts, and what bears on each prompt."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from muninn.api.memory import Memory
from muninn.coding.clients import EVENTS
from muninn.search.ranking.excerpts import GAP, Excerpt, sentences_of, terms_of
from muninn.text.channels.outbound import CLOSING, OPENING
from muninn.text.ground_rules import GroundRule, Kind, ended_by, ground_rules, named_in, only_goes_on
from muninn.text.quoting import inert
from muninn.text.terms import plain_wording
from muninn.text.tokens import estimate_tokens

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.scope import Scope
    from muninn.model.records import Record
    from muninn.model.results import Hit

_SECTIONS: dict[Kind | None, tuple[str, int]] = {
    "convention": ("Conventions", 350),
    "command": ("Commands", 130),
    "decision": ("Decisions", 200),
    None: ("Notes", 120),
}
"""The heading of each part of a briefing, and its most tokens."""
_LAST_TOKENS, _PROMPT_TOKENS, _HIT_TOKENS = 200, 400, 90
_MOST_BYTES = 9000
"""Claude Code cuts a block at 10,000 characters, and Codex at about as many bytes."""
_MOST_HITS, _LEADERS = 8, 4
_FAINT, _CLEAR = 0.04, 0.15
"""The least share of the chance for a hit that matches the prompt, and for one that was only said near a match."""
_NEAR = 0.25
"""From this cosine on, a hit matches."""
_PLAIN = 0.45
"""A hit that matches so well both by its words and by its meaning is given, whatever its share."""
_TERM_WEIGHT = 1.5
"""What each of the prompt's terms adds to the worth of a sentence, in an excerpt."""
_FEW_TERMS = 2
_CANDIDATES = 200
_PROBE = "Conventions, decisions and commands: always, never, we use, we decided, run the tests with"
_WITH_RULES: dict[str, Any] = {"ground_rules": True}
_NOT_CAPTURED: dict[str, Any] = {"not": {"client": {"in": [*EVENTS]}}}
_MAY_END = {"or": [_WITH_RULES, _NOT_CAPTURED]}
_GOES_WITH_IT = re.compile(
    r"(?:it|it's|they|that's|because|otherwise|instead)\b|.*\b(?:instead|now)\W*$", re.IGNORECASE
)


class Line(NamedTuple):
    record: Record
    text: str
    marks: tuple[str, ...] = ()

    def __str__(self) -> str:
        record = self.record
        marks = f"({', '.join(self.marks)}) " if self.marks else ""
        who = f"{inert(name)}: " if (name := record.speaker or record.role) else ""
        return f"- {record.at.date()} {marks}{who}{inert(self.text)}"


class Block:
    """`given` has a digest of each sentence that the session has already, and gets those of this block."""

    def __init__(self, given: set[str]) -> None:
        self._given = given
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join((OPENING, *self._lines, CLOSING)) if self._lines else ""

    def has(self, text: str) -> bool:
        return digests_of(text) <= self._given

    def add(self, heading: str, groups: Iterable[list[Line]], tokens: int) -> None:
        """The groups that fit, each whole, in the order in which they were said. Offer the most wanted first."""
        chosen: list[Line] = []
        room = _MOST_BYTES - len(str(self).encode())
        for group in groups:
            new = [*{line.text: line for line in group if not self.has(line.text)}.values()]
            text = "\n".join(map(str, new))
            if (price := estimate_tokens(text)) <= tokens and (size := len(text.encode())) < room:
                tokens, room = tokens - price, room - size - 1
                chosen += new
                self._given.update(*(digests_of(line.text) for line in new))
        chosen.sort(key=lambda line: (_when(line.record), line.record.content.find(line.text)))
        self._lines += [f"{heading}:"] if heading and chosen else []
        for _, (first, *more) in groupby(chosen, lambda line: line.record.id):
            *parts, last = (line.text for line in (first, *more))
            # The items of a list have no full stops, and must not run into each other.
            text = " ".join(
                [*(each if each.endswith((*".!?:;", GAP)) else f"{each};" for each in parts), last]
            )
            self._lines.append(str(first._replace(text=re.sub(rf"{GAP}(?:\s+{GAP})+", GAP, text))))


def digests_of(text: str) -> set[str]:
    sentences = (plain_wording(each) for part in text.split(GAP) for each in sentences_of(part))
    return {blake2b(each.encode(), digest_size=4).hexdigest() for each in sentences if each}


def add_answers(block: Block, scope: Scope[Blocking], prompt: str, stretch: str) -> None:
    """What bears on a prompt, besides the turns of this `stretch` of the session, which the model still has.

    The choice is made without regard to what was given, so asking again does not dig up ever fainter memories.
    """
    if only_goes_on(prompt):
        return
    found = scope.recall(prompt, limit=_MOST_HITS, for_prompt=True, where={"not": {"stretch": stretch}})
    hits = {hit.id: hit for hit in found if _is_trusted(hit.record)}
    weights = dict.fromkeys(terms_of(prompt), _TERM_WEIGHT)

    def news_in(hit: Hit) -> Iterator[Line]:
        text = _excerpt(hit.record.content, hit.content, weights, _HIT_TOKENS)
        rest = _keeping(text, lambda sentence: not block.has(sentence))
        # Once the sentence that bears has been given, the others around it are no news.
        if rest == text or not terms_of(rest).isdisjoint(weights):
            yield Line(hit.record, rest, (*_origin(hit, scope), *["outdated"] * hit.outdated))

    chains = [_with_updates(hit, hits) for hit in _bearing(hits.values(), prompt)]
    conclusions = _conclusions_of([hit.record for chain in chains[:_LEADERS] for hit in chain], scope, prompt)
    groups = [
        [line for hit in chain for each in (hit, *conclusions.get(hit.id, ())) for line in news_in(each)]
        for chain in chains
    ]
    if texts := [line.text for group in groups for line in group]:
        endings = _endings(
            scope.recall(" ".join(" ".join(texts).split())[:2000], limit=_MOST_HITS, where=_MAY_END)
        )
        block.add("", (_brought_up_to_date(group, endings, prompt) for group in groups), _PROMPT_TOKENS)


def add_ground_rules(block: Block, scope: Scope[Blocking]) -> None:
    """The newest conventions, commands and decisions that are in force, and what was saved on purpose."""
    hits = {
        hit.id: hit
        for where in (_WITH_RULES, _NOT_CAPTURED)
        for hit in scope.recall(_PROBE, limit=_CANDIDATES, min_score=0, where=where, preview=True)
    }
    hits |= {hit.id: hit for hit in scope.recall(_PROBE, for_prompt=True, preview=True) if hit.record.pinned}
    usable = [hit for hit in hits.values() if _is_trusted(hit.record) and hit.record.pinned is not False]
    # What the user pinned or said comes before what the agent reported, and else the newest first.
    usable.sort(
        key=lambda hit: (bool(hit.record.pinned), _is_users(hit.record), _when(hit.record)), reverse=True
    )
    lines = list(_in_force(usable, scope))
    for kind, (heading, tokens) in _SECTIONS.items():
        block.add(heading, ([line] for its_kind, line in lines if its_kind == kind), tokens)


def add_last_session(block: Block, scope: Scope[Blocking]) -> None:
    """Its last turns, back to a prompt that says what the work was."""
    latest = sorted(map(scope.get, scope.hooks.compact(limit=10, tokens=50_000).ids), key=_when, reverse=True)
    session = next((each.session for each in latest if each.session), None)
    turns: list[Record] = []
    for each in latest:
        if session and each.session == session and not only_goes_on(each.content):
            turns.append(each)
            if each.role == "user" and len(terms_of(each.content)) > _FEW_TERMS:
                break
    wanted = {each.id: each for each in (*turns[-1:], *turns[:2], *turns[-2:-1])}.values()
    lines = [
        Line(each, _ends(each.content, _LAST_TOKENS // (4 if each.role == "user" else 2))) for each in wanted
    ]
    block.add("Where the last session stopped", ([line] for line in lines), _LAST_TOKENS)


def _bearing(hits: Collection[Hit], prompt: str) -> Iterator[Hit]:
    """The same prompt in an earlier session takes most of the chance and tells nothing, so it is left out of the sum.

    A turn with ground rules may sound like a standing instruction, but the briefing has seen to those. So may
    a log or a ticket, which is pasted in several lines.
    """
    echoes = [hit for hit in hits if digests_of(hit.content) <= digests_of(prompt)]
    rest = max(1 - sum(hit.score for hit in echoes), 0.1)
    answered_in = {hit.record.session for hit in echoes if "?" in hit.content}
    for hit in hits:
        matches = hit.keyword_match or hit.similarity >= _NEAR or hit.record.session in answered_in
        is_plain = min(hit.keyword_match, hit.similarity) >= _PLAIN and not hit.weak
        may_be_pasted = hit.record.metadata.get("client") in EVENTS and "\n" in hit.record.content
        stands = hit.standing and "ground_rules" not in hit.record.metadata and not may_be_pasted
        if is_plain or stands or hit.score / rest >= (_FAINT if matches else _CLEAR):
            yield hit


def _conclusions_of(turns: list[Record], scope: Scope[Blocking], prompt: str) -> dict[str, list[Hit]]:
    """By the id of each prompt among the turns. It names a fault, and only its conclusion says what fixed it."""
    prompts = {str(each.metadata.get("exchange", "")): each.id for each in turns if each.role == "user"}
    if not (exchanges := [*filter(None, prompts)]):
        return {}
    where = {"exchange": {"in": exchanges}}
    return {
        prompts[hit.record.metadata["exchange"]]: [hit]
        for hit in scope.recall(prompt, limit=2 * len(exchanges), min_score=0, where=where)
        if hit.record.role == "assistant"
        and _is_trusted(hit.record)
        and len(terms_of(hit.content)) > _FEW_TERMS
    }


def _in_force(hits: list[Hit], scope: Scope[Blocking]) -> Iterator[tuple[Kind | None, Line]]:
    """Without what a later statement gave up or replaced. Of commands for one task, only the first is given."""
    endings, by_id, tasks = _endings(hits), {hit.id: hit for hit in hits}, set[object]()
    for hit in hits:
        record, is_note = hit.record, hit.record.metadata.get("client") not in EVENTS
        rules, later = _rules_in(record), [by_id[id].record for id in hit.updated_by if id in by_id]
        # Of what holds for all projects, only how the user works belongs in each one's briefing.
        if _origin(hit, scope) and not record.pinned:
            rules, is_note = [rule for rule in rules if rule.kind == "convention"], False
        if hit.outdated and (is_note or len(rules) == 1):
            continue
        if is_note and (record.pinned or not _ended(record, record.content, endings)):
            kind = "convention" if record.pinned else rules[0].kind if rules else None
            yield kind, Line(record, _ends(record.content, _HIT_TOKENS), _origin(hit, scope))
        for rule in rules:
            names = (
                {rule.command, frozenset(terms_of(rule.sentence.replace(rule.command, "")))}
                if rule.command
                else set()
            )
            if _ended(record, rule.sentence, endings) or _is_replaced(rule, later) or names & tasks:
                continue
            tasks |= names
            if not is_note:
                yield rule.kind, Line(record, _with_its_sequel(record.content, rule), _origin(hit, scope))


def _is_replaced(rule: GroundRule, updates: list[Record]) -> bool:
    """The ranker's guess of an update counts only between two decisions on the same matter."""
    later = (each for record in updates for each in _rules_in(record) if each.kind == rule.kind == "decision")
    return any(len(terms_of(each.sentence) & terms_of(rule.sentence)) > _FEW_TERMS for each in later)


def _with_its_sequel(text: str, rule: GroundRule) -> str:
    """The reason for a short rule, or what takes the place of what it drops, often stands in the next sentence."""
    after = text.partition(rule.sentence)[2].partition("\n")[0].strip()
    sequel = sentences_of(after)[0] if after else ""
    return f"{rule.sentence} {sequel}" if _GOES_WITH_IT.match(sequel) and len(sequel) < 200 else rule.sentence


def _endings(hits: Iterable[Hit]) -> dict[str, Line]:
    """For each name that a decision has given up, the latest such decision."""
    records = sorted((hit.record for hit in hits if _is_trusted(hit.record)), key=_when)
    return {
        name: Line(
            record, _ends(record.content, _HIT_TOKENS // 2) if len(record.content) < 200 else rule.sentence
        )
        for record in records
        for rule in _rules_in(record)
        for name in ended_by(rule.sentence)
    }


def _ended(record: Record, text: str, endings: dict[str, Line]) -> set[str]:
    """The names in a part of a record that were given up after it."""
    named = named_in(text, endings)
    return {name for name in named - ended_by(text) if _when(endings[name].record) > _when(record)}


def _brought_up_to_date(lines: list[Line], endings: dict[str, Line], prompt: str) -> list[Line]:
    """What names something that was given up comes with the decision that says so. A rule that has ended is left
    out, unless the prompt asks about it."""
    current = []
    for line in lines:
        record, names = line.record, _ended(line.record, line.text, endings)
        current += [endings[name] for name in sorted(names)]
        for rule in _rules_in(record) if not named_in(prompt, names) else ():
            if _ended(record, rule.sentence, endings):
                line = line._replace(text=line.text.replace(rule.sentence, GAP))
        if digests_of(line.text):
            marks = ["before a later change"] * bool(named_in(line.text, names))
            current.append(line._replace(marks=(*line.marks, *marks)))
    return current


def _rules_in(record: Record) -> list[GroundRule]:
    return list(ground_rules(record.content, by_user=_is_users(record)))


def _is_users(record: Record) -> bool:
    """A note that the model saved on purpose counts as the user's."""
    return record.role == "user" or record.metadata.get("client") not in EVENTS


def _keeping(text: str, is_wanted: Callable[[str], bool]) -> str:
    sentences = [each for part in text.split(GAP) for each in sentences_of(part) if each]
    if all(wanted := [*map(is_wanted, sentences)]):
        return text
    runs = groupby(zip(sentences, wanted, strict=True), key=lambda pair: pair[1])
    return " ".join(" ".join(each for each, _ in run) if is_kept else GAP for is_kept, run in runs)


def _ends(text: str, tokens: int) -> str:
    """The opening, which says what it is about, and as much as fits of the end, which says what is left."""
    first, *rest = sentences_of(text if len(text) < 4000 else f"{text[:1000]}\n{text[-1000:]}")
    closing: list[str] = []
    while rest and estimate_tokens(" ".join([first, rest[-1], *closing])) <= tokens:
        closing.insert(0, rest.pop())
    while (
        rest and len(closing) > 1 and closing[0].startswith(("- ", "* ", "|"))
    ):  # The end of a list of files.
        del closing[0]
    return " ".join([first, *[GAP] * bool(rest), *closing])


def _with_updates(hit: Hit, hits: dict[str, Hit]) -> list[Hit]:
    chain = {hit.id: hit}
    for _ in hits:
        chain |= {id: hits[id] for each in chain.values() for id in each.updated_by if id in hits}
    return [*chain.values()]


def _excerpt(text: str, passage: str, weights: dict[int, float], tokens: int) -> str:
    if len(text) < 16 * tokens and estimate_tokens(text) <= tokens:
        return text
    start = text.find(passage)
    return Excerpt(text, (start, start + len(passage)), weights).essence(tokens, estimate_tokens)


def _origin(hit: Hit, scope: Scope[Blocking]) -> tuple[str, ...]:
    """In a project, what comes from the general memory is marked."""
    return ("general",) if hit.project is None and not isinstance(scope, Memory) else ()


def _is_trusted(record: Record) -> bool:
    return record.status != "quarantined" and record.trust != "untrusted"


def _when(record: Record) -> tuple[object, ...]:
    return record.at, record.stored_at, record.role == "assistant"
