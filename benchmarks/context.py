"""Measures how much of a question's evidence is inside a context, against filling the budget with the top hits.

    python benchmarks/context.py DATA_DIR [--tokens 1000] [--tokenizer NAME] [--stores FOLDER]

DATA_DIR holds recall-locomo.jsonl.gz and recall-beam.jsonl.gz, from LoCoMo (snap-research/LoCoMo) and BEAM
(mohammadtavakoli78/BEAM), with their authors' labels. Each conversation is one person's memory, with default
settings, and each question is asked at the time of the last message. Shares are averaged over the questions.

The baselines have the same tokenizer and the whole budget. They go down the first 60 hits, and add each one that
still fits: "top hits" as bare text, "dated" with the date and speaker that a reader needs, and "passages" as the
bare matching passage of a long message. They keep weak hits, which a context may not, unless marked "not weak".

Evidence is judged on the text alone, by its words in order, with no use of `.ids`:

inside   The sentence of the message that shares most words with the question is there in full, and so are at
         least 12 of the message's words, or half of them, in whole sentences. The speakers' names are not
         counted as shared, since they would make a greeting the best sentence.
whole    All of the message is there.
needed   The data has no answers, but "when" and "how many" questions need the times and numbers in their
         evidence. This is the share of those words that are there, in whole sentences.

The price of offering more is measured too: how often the context is empty for another conversation's questions,
asked about this one's speakers. Some of those do have an answer.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from common.script import parser_for

from muninn import Hit, Memory
from muninn.evaluation.calibration import renamed
from muninn.evaluation.labelled import Conversation, Question, read_conversations
from muninn.inference.tokenizer import counter_of
from muninn.text.tokens import Counter
from muninn.text.vocabulary import STOP_WORDS

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
ASKS_FOR_FIGURES = re.compile(
    r"^when\b|\bhow (?:many|much|long|old|often)\b|\bwh(?:at|ich) (?:year|month|day|date)\b"
)
FIGURE = re.compile(
    r"\d+|yesterday|today|tomorrow|tonight|ago|(?:week|weekend|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|two|three|four|five|six|seven|eight|nine|ten|twice"
)
MEASURES = ("inside", "whole", "needed")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.replace("&lt;", "<").lower())


def run_of(text: str) -> str:
    return f" {' '.join(words(text))} "


def topic(some: Iterable[str]) -> set[str]:
    return {word[:5] for word in some if word not in STOP_WORDS}


def judge(question: str, message: str, shown: str, names: set[str]) -> dict[str, float]:
    """`shown` is a `run_of` the context."""
    sentences = [found for part in SENTENCE_END.split(message) if (found := words(part))] or [[""]]
    kept = [sentence for sentence in sentences if f" {' '.join(sentence)} " in shown]
    asked = topic(words(question)) - names
    best = max(sentences, key=lambda sentence: (len(topic(sentence) & asked), len(sentence)))
    enough = sum(map(len, kept)) >= min(12, sum(map(len, sentences)) / 2)
    scores = {"inside": float(best in kept and enough), "whole": float(run_of(message) in shown)}
    figures = {word for sentence in sentences for word in sentence if FIGURE.fullmatch(word)}
    if figures and ASKS_FOR_FIGURES.search(question.lower()):
        scores["needed"] = len(figures.intersection(word for each in kept for word in each)) / len(figures)
    return scores


def filled(texts: Iterable[str], tokens: int, count: Counter) -> str:
    """Counted by the piece, so the line breaks between them may be free."""
    chosen = []
    for text in texts:
        if (price := count(text)) <= tokens:
            chosen.append(text)
            tokens -= price
    return "\n".join(chosen)


def dated(hit: Hit) -> str:
    return f"{hit.record.at.date()} {hit.record.speaker}: {hit.record.content}"


def contexts(
    memory: Memory, conversation: Conversation, question: Question, tokens: int, count: Counter
) -> Iterator[tuple[str, str]]:
    person = memory.person(conversation.id)
    hits = person.recall(question.text, limit=60, now=conversation.now)
    yield "context", person.context(question.text, tokens=tokens, now=conversation.now).text
    yield "top hits", filled((hit.record.content for hit in hits), tokens, count)
    yield "dated", filled(map(dated, hits), tokens, count)
    yield "passages", filled((hit.content for hit in hits), tokens, count)
    strong = [hit for hit in hits if not hit.weak]
    yield "top hits, not weak", filled((hit.record.content for hit in strong), tokens, count)
    yield "dated, not weak", filled(map(dated, strong), tokens, count)


def measure(memory: Memory, conversations: list[Conversation], tokens: int, count: Counter) -> None:
    shares: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for conversation in conversations:
        person, texts = memory.person(conversation.id), {each.id: each.text for each in conversation.messages}
        names = topic(word for each in conversation.messages for word in words(each.speaker or ""))
        if next(person.records(), None) is None:
            person.remember_many([message.fields() for message in conversation.messages])
        for question in conversation.questions:
            for method, text in contexts(memory, conversation, question, tokens, count):
                if method == "context" and count(text) > tokens:
                    raise SystemExit(f"The context is over the budget for {question.text!r}")
                shown = run_of(text)
                judged = [judge(question.text, texts[id], shown, names) for id in set(question.evidence)]
                for name in MEASURES:
                    if scores := [each[name] for each in judged if name in each]:
                        shares[method][name].append(fmean(scores))
    for method, found in shares.items():
        figures = "".join(f"  {name} {fmean(found[name]):.3f} ({len(found[name])})" for name in MEASURES)
        print(f"  {method:20}{figures}")
    empty = [
        not memory.person(own.id).context(question.text, tokens=tokens, now=own.now)
        for other, own in zip([*conversations[-1:], *conversations], conversations, strict=False)
        for question in renamed(other, own)
    ]
    if empty:
        print(f"  empty for another's questions: {fmean(empty):.3f} ({len(empty)})")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tokens", type=int, default=1000)
    parser.add_argument("--tokenizer", help="as the setting context.tokenizer")
    parser.add_argument(
        "--stores", type=Path, help="keep the stores here, so that the next run embeds nothing"
    )
    options = parser.parse_args()
    config = {"context": {"tokenizer": options.tokenizer}} if options.tokenizer else {}
    count = lru_cache(1 << 16)(counter_of(options.tokenizer))
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("recall-locomo", "recall-beam"):
            print(name)
            with Memory(
                Path(options.stores or scratch) / f"{name}.db", config=config, background=False
            ) as memory:
                measure(memory, read_conversations(options.data / f"{name}.jsonl.gz"), options.tokens, count)


if __name__ == "__main__":
    main()
