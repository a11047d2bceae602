"""The transcripts of Claude Code, Codex, Gemini CLI and Cursor: the user's prompts, and the conclusion of each run."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from muninn.importers.coding_turns import Conversation, HookNote, said_in
from muninn.importers.files import File
from muninn.importers.idempotency import joined
from muninn.importers.items import Item, Reading, Refused, Skipped, Turn
from muninn.importers.json_values import lines
from muninn.importers.turns import MISSHAPEN, misshapen
from muninn.repository import find_project, name_of_remote

GEMINI_COMPACTED = "Got it. Thanks for the additional context!"
"""What Gemini CLI has the model answer to a summary."""

_CURSOR_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>|\Z)", re.DOTALL)


@dataclass(slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    """A "tool" is the call of one, which shows that what the agent said before it was no conclusion."""
    text: str = ""
    at: Any = None
    line: int = 0
    session: str = ""


class Transcript:
    """Reads one file, a line at a time."""

    client = ""

    def __init__(self, file: File) -> None:
        self.file, self.session = file, file.path.stem
        self.folder: str | None = None
        """Where the session started."""
        self.remote: str | None = None
        self.messages: list[Message] = []
        self.refused: list[Refused] = []
        self.is_subagents = False
        for each in lines(file):
            if isinstance(each, Refused):
                self.refused.append(each)
                continue
            try:
                for message in self.read(each[1]):
                    self.messages.append(replace(message, line=each[0], session=self.session))
            except MISSHAPEN as error:
                cause = f"This is not shaped as its format is: {misshapen(error)}."
                self.refused.append(Refused(file.name, each[0], cause))

    @staticmethod
    def knows(data: dict[str, Any]) -> bool:
        raise NotImplementedError

    def read(self, data: dict[str, Any]) -> Iterator[Message]:
        raise NotImplementedError

    def turns(self) -> list[Message]:
        """Each prompt, and the last thing that the agent said before the next."""
        following = [*(each.role for each in self.messages[1:]), "user"]
        return [
            each
            for each, then in zip(self.messages, following, strict=False)
            if each.role == "user" or (each.role, then) == ("assistant", "user")
        ]


class _ClaudeCode(Transcript):
    client = "claude-code"
    _reply: object = None

    @staticmethod
    def knows(data: dict[str, Any]) -> bool:
        return {"sessionId", "type"} <= data.keys() and ("cwd" in data or "parentUuid" in data)

    def read(self, data: dict[str, Any]) -> Iterator[Message]:
        self.session, self.folder = data.get("sessionId") or self.session, self.folder or data.get("cwd")
        if data.get("isSidechain") or data.get("isCompactSummary") or data.get("isApiErrorMessage"):
            return
        kind, at = data.get("type"), data.get("timestamp")
        if kind == "attachment" and data["attachment"].get("type") == "queued_command":
            yield Message("user", _text(data["attachment"].get("prompt")), at)
        elif kind == "user" and not _has(content := data["message"]["content"], "tool_result"):
            yield Message("user", "" if data.get("isMeta") else _text(content), at)
        elif kind == "assistant" and (message := data["message"]).get("model") != "<synthetic>":
            if origin := data.get("requestSessionId"):
                self._leave_with(origin)
            last = self.messages[-1] if self.messages else None
            if _has(message["content"], "tool_use"):
                yield Message("tool")
            elif not (text := _text(message["content"])):
                return
            elif last and last.role == "assistant" and self._reply and message.get("id") == self._reply:
                last.text += f"\n{text}"  # Each block of a message has a line of its own.
            else:
                yield Message("assistant", text, at)
            self._reply = message.get("id")

    def _leave_with(self, origin: str) -> None:
        """A fork starts with copies of another session's turns, and only the replies say of which."""
        self.session = origin
        for message in reversed(self.messages):
            if message.role != "user":
                break
            message.session = origin


class _Codex(Transcript):
    client = "codex"

    @staticmethod
    def knows(data: dict[str, Any]) -> bool:
        return data.get("type") in ("session_meta", "event_msg", "response_item") and "payload" in data

    def read(self, data: dict[str, Any]) -> Iterator[Message]:
        payload, at = data.get("payload") or {}, data.get("timestamp")
        kind = data.get("type"), payload.get("type")
        if kind[0] == "session_meta":
            # A fork repeats the header of its origin, before that session's turns.
            self.session, self.folder = payload.get("id") or self.session, self.folder or payload.get("cwd")
            self.remote = (payload.get("git") or {}).get("repository_url")
            self.is_subagents |= isinstance(source := payload.get("source"), dict) and "subagent" in source
        elif kind[0] == "response_item" and str(kind[1]).endswith("_call"):
            yield Message("tool")
        elif kind == ("event_msg", "item_completed"):
            if (item := payload["item"])["type"] in ("UserMessage", "AgentMessage"):
                yield Message(
                    "user" if item["type"] == "UserMessage" else "assistant", _text(item["content"]), at
                )
        elif kind in (("event_msg", "user_message"), ("event_msg", "agent_message")):  # of earlier versions
            yield Message("user" if kind[1] == "user_message" else "assistant", _text(payload["message"]), at)


class _Gemini(Transcript):
    client = "gemini"

    def __init__(self, file: File) -> None:
        self._places: dict[str, int] = {}
        super().__init__(file)
        if marker := file.beside("../.project_root"):
            self.folder = marker.text(4096).strip()

    @staticmethod
    def knows(data: dict[str, Any]) -> bool:
        return {"sessionId", "projectHash"} <= data.keys()

    def read(self, data: dict[str, Any]) -> Iterator[Message]:
        if self.knows(data):
            self.session, self.is_subagents = data["sessionId"], data.get("kind") == "subagent"
        content = data.get("content")
        if data.get("type") not in ("user", "gemini") or _has(content, "functionResponse"):
            return
        message = Message(
            "user" if data["type"] == "user" else "assistant", _text(content, ""), data.get("timestamp")
        )
        if message.text.startswith("<session_context>") and (
            named := re.search(r"(?m)^  - (.+)$", message.text)
        ):
            self.folder = self.folder or named[1]
        if data.get("toolCalls") or _has(content, "functionCall"):
            message.role = "tool"
        elif message.text == GEMINI_COMPACTED and self.messages:
            self.messages[-1].text = message.text = ""  # What it answers is a summary.
        if (place := self._places.setdefault(data["id"], len(self.messages))) < len(self.messages):
            self.messages[place] = replace(self.messages[place], role=message.role, text=message.text)
        else:
            yield message


class _Cursor(Transcript):
    client = "cursor"

    def __init__(self, file: File) -> None:
        super().__init__(file)
        parts = file.path.absolute().parts
        if "agent-transcripts" in parts:
            dashed = parts[parts.index("agent-transcripts") - 1]
            self.folder = _undashed(Path(Path.home().anchor), dashed) or str(Path(parts[0], dashed))
            self.is_subagents = parts[-2] == "subagents"

    @staticmethod
    def knows(data: dict[str, Any]) -> bool:
        return data.keys() == {"role", "message"} and "<user_query>" in str(data["message"])

    def read(self, data: dict[str, Any]) -> Iterator[Message]:
        if data.get("role") not in ("user", "assistant"):
            return
        content = data["message"]["content"] if isinstance(data["message"], dict) else data["message"]
        if _has(content, "tool_use"):
            yield Message("tool")
        elif data["role"] == "assistant":
            yield Message("assistant", _text(content), self.file.modified)
        elif queries := _CURSOR_QUERY.findall(_text(content)):
            yield Message("user", "\n".join(queries), self.file.modified)


TRANSCRIPTS = {kind.client: kind for kind in (_ClaudeCode, _Codex, _Gemini, _Cursor)}


def reader_of(kind: type[Transcript]) -> Callable[[File, Reading], Iterator[Item]]:
    return partial(_read, kind)


def _read(kind: type[Transcript], file: File, _: Reading) -> Iterator[Item]:
    transcript = kind(file)
    if transcript.is_subagents:
        yield Skipped(file.name, None, "a sub-agent's conversation")
        return
    yield from transcript.refused
    of_folder, conversation = _project_of(transcript), cache(partial(Conversation, kind.client))
    notes = {id: HookNote("session", id).read() for id in {each.session for each in transcript.messages}}
    for before, turn in pairwise([Message("user"), *transcript.turns()]):
        if notes[turn.session].get("capture") is False:
            yield Skipped(file.name, turn.line, "a turn of a session in which capture was off")
            continue
        project = notes[turn.session].get("project", of_folder)
        if turn.text.strip() and not said_in(turn.text):
            yield Skipped(file.name, turn.line, "text that the client added, or that is private")
        for record in conversation(turn.session).records(turn.role, turn.text, before.text):
            # Of two files that have this turn, the first is taken.
            id = record["idempotency_key"]
            yield Turn(
                file.name, turn.line, record.pop("content"), id=id, at=turn.at, fields=record, project=project
            )


def _project_of(transcript: Transcript) -> str | None:
    """A folder that is gone may have been a repository, so its sessions are kept out of the general memory."""
    if not (folder := transcript.folder):
        return f"{transcript.client}-unknown-folder"
    if os.path.isdir(folder):  # noqa: PTH112 - it never raises
        return found.name if (found := find_project(folder)) else None
    if named := HookNote("folder", folder).read().get("project") or name_of_remote(transcript.remote or ""):
        return named
    found = find_project(folder)
    return found.name if found else f"{Path(folder).name[:100]}-{joined(folder)[:8]}"


def _undashed(folder: Path, dashed: str) -> str | None:
    """The folder whose path from `folder` is `dashed`, once all but its letters and digits are dashes."""
    wanted = f"{_dashes(dashed)}-"
    for name in os.listdir(folder) if os.access(folder, os.R_OK | os.X_OK) else ():  # noqa: PTH208
        start, inner = f"{_dashes(name)}-", folder / name
        if not (wanted.startswith(start) and os.path.isdir(inner)):  # noqa: PTH112
            continue
        if found := str(inner) if start == wanted else _undashed(inner, wanted.removeprefix(start)):
            return found
    return None


def _dashes(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


def _text(content: Any, between: str = "\n") -> str:
    if content is None or isinstance(content, str):
        return content or ""
    spoken = (
        part
        for part in content
        if str(part.get("type", "text")).lower() == "text" and not part.get("thought")
    )
    return between.join(part.get("text", "") for part in spoken)


def _has(content: Any, kind: str) -> bool:
    return isinstance(content, list) and any(kind in part or part.get("type") == kind for part in content)
