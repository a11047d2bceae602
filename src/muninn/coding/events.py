"""Answering one event of a client's hooks: recall what the session lacks, and then store what was said."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from muninn.api.memory import Memory
from muninn.coding import blocks
from muninn.coding.clients import EVENTS, Step
from muninn.coding.setup import STARTING, Setup
from muninn.importers import import_path
from muninn.importers.coding_agents import GEMINI_COMPACTED, TRANSCRIPTS, Message
from muninn.importers.coding_turns import Conversation, HookNote, masked, said_in
from muninn.importers.files import File
from muninn.importers.idempotency import joined
from muninn.model.errors import InvalidInput, MuninnError
from muninn.model.inputs import NewRecord
from muninn.operations.faults import describe
from muninn.repository import find_project
from muninn.text.turns import storable_parts

if TYPE_CHECKING:
    from muninn.api.handle import Blocking
    from muninn.api.scope import Scope

Send = Callable[[bytes], None]
Reply = Callable[[dict[str, Any]], None]

TRIAL = "MuninnDoctor"
"""The event by which `muninn doctor` has a memory stored, recalled and forgotten."""
LAST_FAILURE = "last-failure.txt"
SESSION = ".session"

_UNSAVED = ".unsaved"
_GIVEN_UP_SECONDS = 30
"""After this, no hook is still trying to store its turn."""
_KEPT_SECONDS = 30 * 24 * 3600
_QUERY_ENDS = 1000
"""A long prompt is searched by its two ends, where the request is."""


@dataclass
class Session:
    """What is kept between the hooks of one session. It has digests, and none of the text."""

    conversation: Conversation
    project: str | None
    """Where it started, even if the agent has since changed to another folder."""
    is_briefed: bool
    is_counted: bool
    """False for one that was resumed, and whose earlier turns no hook has seen."""
    summaries: int = 0
    """In the transcript, when it was last read."""
    given: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Session | None:
        try:
            saved = json.loads(path.read_bytes())
            return cls(Conversation(**saved.pop("conversation")), **saved)
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def save(self, path: Path) -> None:
        draft = path.with_suffix(f".{os.urandom(4).hex()}{SESSION}")
        draft.write_text(json.dumps(self, default=vars))
        draft.replace(path)

    def compact(self) -> None:
        self.conversation.compactions += 1
        self.is_briefed, self.given = False, []


class Hooks:
    def __init__(self, setup: Setup, memory: Callable[[], Memory], *, is_server: bool = True) -> None:
        self._folder, self._client = setup.folder, setup.folder.name
        self._memory, self._is_server = memory, is_server

    def answer(self, request: bytes, send: Send) -> None:
        """Send one line. It goes before the turn is stored, so that a locked store does not hold it back."""
        sent: list[bool] = []

        def reply(output: dict[str, Any]) -> None:
            if not sent:
                sent.append(True)
                send(json.dumps(output).encode() + b"\n" if output else b"\n")

        name = ""
        try:
            project, _, payload = request.partition(b"\0")
            event = json.loads(payload.decode("utf-8-sig", "replace"))
            if (name := event["hook_event_name"]) == TRIAL:
                reply(self._trial())
            # Cursor also runs the hooks that it finds in Claude Code's settings.
            elif name in EVENTS[self._client] and (self._client == "cursor" or "cursor_version" not in event):
                self._handle(EVENTS[self._client][name], event, os.fsdecode(project), reply)
        except Exception as error:  # noqa: BLE001 - the edge of a request
            with suppress(OSError):
                (self._folder / LAST_FAILURE).write_text(describe(error), encoding="utf-8")
            if name in ("SessionStart", TRIAL):  # A fault must not pass for an empty memory.
                reply({"systemMessage": f"Muninn is not working: {describe(error)} Run `muninn doctor`."})
        reply({})

    def catch_up(self) -> None:
        """Import the transcripts of sessions of which a turn could not be stored, and clear out old sessions."""
        for path in [*self._folder.iterdir()]:
            with suppress(MuninnError, OSError):  # The next server tries again.
                age = time.time() - path.stat().st_mtime
                if path.suffix == _UNSAVED and age > _GIVEN_UP_SECONDS:
                    with suppress(InvalidInput):  # The transcript is gone, or has nothing to store.
                        import_path(self._memory(), os.fsdecode(path.read_bytes()), format=self._client)
                    path.unlink()
                elif path.suffix in (SESSION, STARTING) and age > _KEPT_SECONDS:
                    path.unlink()

    def _handle(self, step: Step, event: dict[str, Any], project: str, reply: Reply) -> None:
        id = str(event.get("conversation_id") or event["session_id"])
        path, transcript = self._folder / f"{joined(id)}{SESSION}", str(event.get("transcript_path") or "")
        source, conversation = event.get("source"), Conversation(self._client, id)
        session = Session.read(path) or Session(
            conversation,
            _project_of(id, event, project),
            is_briefed=step != "start",
            is_counted=source != "resume",
        )
        self._note_compaction(session, step, source, transcript)
        if step == "prompt" and not session.is_counted:
            for earlier in self._turns_in(transcript):
                if earlier.session == id:
                    session.conversation.records(earlier.role, earlier.text)
            session.is_counted = True
        prompt = said_in(event.get("prompt") or "") if step == "prompt" else ""
        turn = ("assistant", self._conclusion(event, transcript)) if step == "stop" else ("user", prompt)
        # No prompt's text is kept between hooks, so its secrets are looked up in the transcript.
        turns = self._turns_in(transcript) if step == "stop" and session.conversation.has_secret else []
        asked = next((each.text for each in reversed(turns) if each.role == "user"), "")
        records = session.conversation.records(*turn, asked)
        unsaved = path.with_name(f"{path.stem}-{os.urandom(4).hex()}{_UNSAVED}")
        if records and transcript:  # If the turn cannot be stored now, a later server takes it from there.
            unsaved.write_bytes(os.fsencode(transcript))
        session.save(path)
        memory = self._memory()
        scope = memory.project(session.project) if session.project else memory
        try:
            context = self._recall(scope, session, step, prompt)
            session.save(path)
            reply(self._output(event["hook_event_name"], context))
        finally:  # A search that fails must not cost the turn.
            if records and (isinstance(scope, Memory) or scope.info().capture):
                scope._imports.records([{"record": cast(NewRecord, record)} for record in records])
            elif records:
                HookNote("session", id).update(capture=False)
            unsaved.unlink(missing_ok=True)

    def _note_compaction(self, session: Session, step: Step, source: object, transcript: str) -> None:
        if step == "compact" or source in ("compact", "clear"):
            session.compact()
        elif self._client == "gemini" and step == "prompt":
            with suppress(OSError):
                summaries = Path(transcript).read_bytes().count(GEMINI_COMPACTED.encode())
                if summaries > session.summaries:
                    session.compact()
                session.summaries = summaries

    def _recall(self, scope: Scope[Blocking], session: Session, step: Step, prompt: str) -> str:
        block = blocks.Block(given := set(session.given))
        # Gemini CLI puts context from the start before a headless prompt, and drops both when the session resumes.
        may_brief = step == "prompt" or (step == "start" and self._client != "gemini")
        if may_brief and not session.is_briefed:
            blocks.add_ground_rules(block, scope)
            blocks.add_last_session(block, scope)
            session.is_briefed = True
        if parts := storable_parts(prompt):
            if len(prompt := masked("\n".join(parts[:1] + parts[1:][-1:]))) > 2 * _QUERY_ENDS:
                prompt = f"{prompt[:_QUERY_ENDS]}\n{prompt[-_QUERY_ENDS:]}"
            given.update(blocks.digests_of(prompt))
            blocks.add_answers(block, scope, prompt, session.conversation.stretch)
        session.given = sorted(given)
        return str(block)

    def _conclusion(self, event: dict[str, Any], transcript: str) -> str:
        """Cursor does not send it, and Gemini CLI sends it after all that the agent said on the way."""
        if "last_assistant_message" in event:
            return event["last_assistant_message"] or ""
        whole: str = (event.get("prompt_response") or "").removeprefix("[no response text]").strip()
        last = "".join(
            each.text.strip() for each in self._turns_in(transcript)[-1:] if each.role == "assistant"
        )
        return last if last and (whole.endswith(last) or "prompt_response" not in event) else whole

    def _turns_in(self, transcript: str) -> list[Message]:
        with suppress(InvalidInput):  # There is none, or it cannot be read.
            return TRANSCRIPTS[self._client](File(transcript, Path(transcript))).turns()
        return []

    def _output(self, name: str, context: str) -> dict[str, Any]:
        if self._client == "cursor":
            going_on = {"continue": True} if name == "beforeSubmitPrompt" else {}
            return going_on | ({"additional_context": context} if context else {})
        return (
            {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else {}
        )

    def _trial(self) -> dict[str, Any]:
        memory, code = self._memory(), f"DOC-{int.from_bytes(os.urandom(3))}"
        saved = memory.remember(f"The trial of the hooks has the code {code}.", ttl=60)
        try:
            blocks.add_answers(
                block := blocks.Block(set()), memory, f"Which trial has the code {code}?", TRIAL
            )
        finally:
            memory.forget(saved.id)
        return {"recalled": code in str(block), "by_server": self._is_server}


def _project_of(session: str, event: dict[str, Any], chosen: str) -> str | None:
    """It is noted for imports, which must put the session's turns where its hooks do."""
    folder = next(iter(event.get("workspace_roots") or ()), None) or event.get("cwd")
    project = chosen or (found.name if folder and (found := find_project(folder)) else None)
    with suppress(OSError):
        HookNote("session", session).update(project=project)
        if folder and not chosen:
            HookNote("folder", folder).update(project=project)
    return project


def answer_alone(folder: str, request: bytes, send: Send) -> None:
    """In the hook's own process, when no server answers. The download of a model is left to the server."""
    setup = Setup.read(Path(folder))
    setup.apply()
    os.environ["HF_HUB_OFFLINE"] = "1"
    with ExitStack() as stack:
        opened: list[Memory] = []

        def memory() -> Memory:
            if not opened:
                opened.append(stack.enter_context(setup.open_memory()))
            return opened[0]

        Hooks(setup, memory, is_server=False).answer(request, send)
