"""Telling what was said in a session from what the daemon wrote there under the user's role.

A compaction replaces the whole history by a summary, as a user's message with no mark on it. Two facts give it away:
the daemon sends `compact` first, and each message of a real user ends the history of some `before_run`.
"""

import re
import threading
from collections import Counter, deque
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

History = list[dict[str, str]]

_INSERTED = re.compile(r"<recall>.*</recall>\s*|<agents>\n.*</agents>\s*", re.DOTALL)
_TASKS = re.compile(r"(?:\AYou have pending|\n\nPending) tasks:\n- Task #\d+: ")
"""The message with which a heartbeat starts a run."""
_MOST_RUNS = 32


class Histories:
    """What one daemon's requests have shown. Its sessions end with it, so none of this needs to be stored."""

    def __init__(self) -> None:
        self._running: deque[tuple[str, History]] = deque(maxlen=_MOST_RUNS)
        """The agent and the history of each run that has started and not ended."""
        self._is_summary: dict[bytes, bool] = {}
        """By the digest of a history's first message."""
        self._compactions = Counter[str]()
        """Of each agent, those whose summary has not been seen."""
        self._lock = threading.Lock()

    def note_start(self, agent: str, messages: Iterable[Any]) -> None:
        history = _not_inserted(messages)
        with self._lock:
            if len(history) == 1:
                self._is_summary[_digest(agent, history[0])] = False
            if history:
                self._running.append((agent, history))

    def note_compaction(self, agent: str) -> None:
        with self._lock:
            self._compactions[agent] += 1

    def to_journal(self, agent: str, messages: Iterable[Any]) -> list[History]:
        """What was said, for a run that has ended. Its own history comes last.

        A run that was compacted has lost the message that started it, so the history that it started with comes
        first. The protocol names no session, so that goes for each run of the agent that is still open.
        """
        history = _not_inserted(messages)
        with self._lock:
            running = [run for run in self._running if run[0] == agent]
            ended = [run for run in running if run[1][-1] in history[len(run[1]) - 1 :]]
            lost = running if not ended and self._opens_with_summary(agent, history) else []
            for run in (*ended, *lost):
                self._running.remove(run)
            return [self._said(agent, each) for each in (*(started for _, started in lost), history)]

    def _said(self, agent: str, history: History) -> History:
        own = history[1:] if self._opens_with_summary(agent, history) else history
        return [each for each in own if not (each["role"] == "user" and _TASKS.search(each["content"]))]

    def _opens_with_summary(self, agent: str, history: History) -> bool:
        if not history or history[0]["role"] != "user":
            return False
        digest = _digest(agent, history[0])
        if digest not in self._is_summary:
            self._is_summary[digest] = self._compactions[agent] > 0
            self._compactions[agent] -= self._is_summary[digest]
        return self._is_summary[digest]


def as_given(messages: Iterable[Any]) -> History:
    return [{"role": each.role, "content": each.content} for each in messages]


def _not_inserted(messages: Iterable[Any]) -> History:
    """Without what the daemon puts before a user's message: recalled memories, and its list of agents."""
    return as_given(
        each for each in messages if not (each.role == "user" and _INSERTED.fullmatch(each.content))
    )


def _digest(agent: str, message: dict[str, str]) -> bytes:
    return blake2b(f"{agent}\0{message['content']}".encode(), digest_size=16).digest()
