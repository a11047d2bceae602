"""Fact extraction and conflicts on Memora's weekly personas (geniesinc/Memora, Apache-2.0).

    python benchmarks/facts.py facts-memora.jsonl.gz

Each persona's sessions are stored in order, and the valid facts are read after each one.

Matching rule. Words are lower-cased and stemmed, and function words dropped. A fact *names* an item if its
object holds more than half of the item's words (of a place such as "Angkor Wat, Cambodia", those before
the comma). A valid, un-negated preference fact is a *like* or a *dislike* by its predicate.

- An addition is found if a fact names the item with the labelled polarity, and none with the other.
- An update is right if that holds for the new item, and no fact still names the old item with its old polarity.
- A withdrawal is right if no fact still names the item with its old polarity.
- An old item that was never extracted would pass these for nothing. So an update or a withdrawal also needs
  the old fact to have been valid before the session, or a fact that denies it to be valid afterwards.
- Noise is the share of the user's turns in no_memory sessions that gave any fact. No turn is excused, even
  one that does say something about the user.
"""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import Stemmer
from common.script import parser_for

from muninn import Memory

TUNING = ("academic_researcher", "marketing_manager", "software_engineer")
"""The personas that the rules were written from. The others are held out."""

FUNCTION_WORDS = {"a", "an", "the", "of", "and", "in", "on", "to", "s"}
STEMMER = Stemmer.Stemmer("english")

Session = dict[str, Any]


def stems(text: str) -> set[str]:
    return set(
        STEMMER.stemWords([word for word in re.findall(r"\w+", text.lower()) if word not in FUNCTION_WORDS])
    )


def polarities(facts: Iterable[Any], item: str, *, negated: bool = False) -> set[str]:
    """The polarities of the preference facts that name `item`."""
    wanted = stems(item.partition(",")[0])
    return {
        "dislike" if fact.predicate.endswith("dislikes") else "like"
        for fact in facts
        if fact.type == "preference"
        and fact.negated == negated
        and 2 * len(wanted & stems(fact.object)) > len(wanted)
    }


def is_right(session: Session, before: list[Any], after: list[Any]) -> bool:
    truth, operation = session["details"], session["operation"]
    item, polarity = truth["item"], truth["preference"]
    if operation != "delete" and polarities(after, item) != {polarity}:
        return False
    if operation == "add":
        return True
    old_item, old = truth.get("old_item") or item, truth.get("old_preference") or polarity
    known = old in polarities(before, old_item) | polarities(after, old_item, negated=True)
    return known and old not in polarities(after, old_item)


def judge(memory: Memory, sessions: list[Session], *, misses: bool) -> Counter[tuple[str, bool]]:
    """Outcomes by measure, for one persona."""
    tally: Counter[tuple[str, bool]] = Counter()
    before: list[Any] = []
    for position, session in enumerate(sorted(sessions, key=lambda one: (one["date"], one["session"]))):
        start = datetime.fromisoformat(session["date"]).replace(tzinfo=UTC) + timedelta(minutes=5 * position)
        turns = [
            {
                "content": message["text"],
                "role": message["role"],
                "session": str(session["session"]),
                "at": start + timedelta(seconds=second),
            }
            for second, message in enumerate(session["messages"])
            if message["text"].strip()
        ]
        saved = memory.remember_many(turns)
        after = list(memory.facts(as_of=turns[-1]["at"], include_negated=True))
        if session["type"] == "no_memory":
            for turn, result in zip(turns, saved, strict=True):
                if turn["role"] == "user":
                    tally["noise", bool(result.facts)] += 1
                    if misses and result.facts:
                        print("noise:", [(fact.predicate, fact.object) for fact in result.facts])
        elif session["type"] == "preference":
            right = is_right(session, before, after)
            tally["additions" if session["operation"] == "add" else "changes", right] += 1
            if misses and not right:
                found = [(fact.predicate, fact.object, fact.negated) for one in saved for fact in one.facts]
                print(f"{session['operation']}:", *session["details"].values(), found)
        before = after
    return tally


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path, help="facts-memora.jsonl.gz")
    parser.add_argument(
        "--tuning", action="store_true", help="run only the tuning personas, and list the misses"
    )
    arguments = parser.parse_args()
    people: dict[str, list[Session]] = {}
    with gzip.open(arguments.data, "rt", encoding="utf-8") as lines:
        for session in map(json.loads, lines):
            people.setdefault(session["person"], []).append(session)
    groups = {"tuning": [name for name in people if name in TUNING]}
    if not arguments.tuning:
        groups["held out"] = [name for name in people if name not in TUNING]
    for group, names in groups.items():
        tally: Counter[tuple[str, bool]] = Counter()
        for name in names:
            with Memory(":memory:") as memory:
                tally += judge(memory, people[name], misses=arguments.tuning)
        print(f"{group}: {', '.join(sorted(names))}")
        for measure in ("additions", "changes", "noise"):
            count, total = tally[measure, True], tally[measure, True] + tally[measure, False]
            print(f"  {measure:10} {count:4} of {total:4}  {count / max(total, 1):6.1%}")


if __name__ == "__main__":
    main()
