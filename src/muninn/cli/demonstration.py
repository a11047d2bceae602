"""What `muninn demo` does. Every answer, score and time that it prints comes from the store as it runs."""

import shlex
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.resources import files
from time import perf_counter
from typing import NamedTuple

from muninn.api.memory import Memory
from muninn.cli import drawing
from muninn.cli.output import counted, say
from muninn.model.inputs import NewRecord
from muninn.model.records import Frozen, Record
from muninn.model.results import Context, Hits


class Question(NamedTuple):
    text: str
    point: str
    """What it is there to show."""
    limit: int = 1
    as_of: str | None = None


QUESTIONS = (
    Question("What food does Nadia have to avoid?", "By meaning"),
    Question("qx74418", "By an exact code, however it is typed"),
    Question("What broke at Tom's house in November?", "By a date in the question"),
    Question("What is Nadia's favourite football team?", "Never mentioned, so any hit should be weak"),
    Question("Where does Nadia live?", "A fact that changed", limit=2),
    Question("Where does Nadia live?", "The same, as of 1 March 2025", as_of="2025-03-01"),
)
CASUAL = {
    "2025-02-03": [
        "veggie for like 6 yrs now. also cant do shellfish, proper allergic",
        "whats 18% of 64.50",
    ],
    "2025-03-11": ["i owe sam 120 quid for the van", "how do i get pen out of a white shirt"],
    "2025-04-20": ["paid sam back finally", "whats a good show with no hospitals in it"],
}
"""What someone said to an assistant, by day."""
REQUESTS = {
    "give me a paella recipe": "An indirect request",
    "do i owe anyone money": "An answer that changed",
}
_TOKENS = 90
"""It is small, so that each block is a few lines and shows what was chosen."""
FOLLOWED = {"subject": "Nadia", "predicate": "lives_in"}
_UNEXPLAINED = 0.1
"""The most of a score that is drawn as "others"."""


class Answer(Frozen):
    question: str
    point: str
    milliseconds: float
    hits: Hits


class Block(Frozen):
    request: str
    point: str
    context: Context


class Demonstration(Frozen):
    store: str
    turns: int
    sessions: int
    days: int
    facts: int
    seconds_to_store: float
    answers: list[Answer]
    timeline: list[Record]
    blocks: list[Block]


def conversation() -> Iterator[NewRecord]:
    session, at = "", datetime.min  # noqa: DTZ901 - the first line opens a session
    for line in files(__package__).joinpath("demo.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("@"):
            at = datetime.fromisoformat(line[2:])
            session = f"{at:%Y-%m-%d}"
        elif line and not line.startswith("#"):
            speaker, _, text = line.partition(": ")
            yield {"content": text, "speaker": speaker, "session": session, "at": at}
            at += timedelta(minutes=1)


def run(memory: Memory) -> Demonstration:
    first, *rest = conversation()
    # The first write loads the model and the first read builds the index, once in a process's life.
    saved = [memory.remember_many([first])[0]]
    start = perf_counter()
    saved += memory.remember_many(rest)
    seconds = perf_counter() - start
    now = saved[-1].record.at
    memory.recall("When did they first talk, in January?", now=now)
    facts = [fact for each in saved for fact in each.facts]
    followed = [fact for fact in facts if all(getattr(fact, name) == FOLLOWED[name] for name in FOLLOWED)]
    return Demonstration(
        store=memory.stats().store,
        turns=len(saved),
        sessions=len({each.record.session for each in saved}),
        days=(now - saved[0].record.at).days,
        facts=len(facts),
        seconds_to_store=seconds,
        answers=[_ask(memory, question, now) for question in QUESTIONS],
        timeline=[memory.get(fact.id) for fact in followed],
        blocks=_blocks(memory),
    )


def _blocks(memory: Memory) -> list[Block]:
    person = memory.person("casual")
    person.remember_many(
        [
            {"content": text, "role": "user", "session": day, "at": day}
            for day in CASUAL
            for text in CASUAL[day]
        ]
    )
    return [
        Block(request=request, point=point, context=person.context(request, tokens=_TOKENS))
        for request, point in REQUESTS.items()
    ]


def _ask(memory: Memory, question: Question, now: datetime) -> Answer:
    start = perf_counter()
    hits = memory.recall(question.text, limit=question.limit, as_of=question.as_of, now=now)
    milliseconds = (perf_counter() - start) * 1000
    return Answer(question=question.text, point=question.point, milliseconds=milliseconds, hits=hits)


def draw(shown: Demonstration) -> None:
    say(
        (
            "An invented conversation between two friends, in a temporary store, with no key and no server.",
            "bold",
        )
    )
    say(
        f"Stored {counted(shown.turns, 'turn')} from {counted(shown.sessions, 'session')} over {shown.days} days "
        f"in {shown.seconds_to_store:.2f} s, and found {counted(shown.facts, 'fact')} in them."
    )
    for answer in shown.answers:
        say()
        say((answer.question, "bold magenta"), (f"  {answer.point}; {answer.milliseconds:.1f} ms", "dim"))
        for rank, hit in enumerate(answer.hits, 1):
            drawing.hit(rank, hit)
            drawing.breakdown(hit, answer.hits[0].score or 1, spare=_UNEXPLAINED * hit.score)
        if not answer.hits:
            say("    Nothing was found.")
    say()
    say(("What was true when", "bold magenta"))
    for fact in shown.timeline:
        until = f"{fact.valid_until:%Y-%m-%d}" if fact.valid_until else "now"
        say("    ", (f"{fact.at:%Y-%m-%d} to {until:<10}", "cyan"), "  ", fact.content)
    say()
    say(("Someone else talks to an assistant in casual words. This is what its model is given.", "bold"))
    for block in shown.blocks:
        say()
        say((block.request, "bold magenta"), (f"  {block.point}; {block.context.tokens} tokens", "dim"))
        for line in block.context.text.splitlines():
            say("    ", line)
    say()
    say("Explore this store in your browser: ", (f"muninn ui --url {shlex.quote(shown.store)}", "bold"))
    say(
        'Or start your own: muninn remember "I live in Berlin", then muninn recall "Where do I live?" --explain'
    )
