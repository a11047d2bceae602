"""The parts of a message that nobody said for memory: what a coding agent's client added, and what is `<private>`."""

import re

_CLIENTS_TAGS = (
    # Claude Code
    "system-reminder task-notification local-command-caveat local-command-stdout local-command-stderr command-name"
    " command-message command-args bash-input bash-stdout bash-stderr ide_selection ide_opened_file ide_diagnostics"
    " user-prompt-submit-hook session-start-hook teammate-message"
    # Codex
    " environment_context user_instructions skills_instructions hook_prompt turn_aborted subagent_notification"
    " user_shell_command"
    # Gemini CLI
    " session_context hook_context state_snapshot"
)
_OPENING = re.compile(
    rf"<(?P<tag>{'|'.join(_CLIENTS_TAGS.split())})(?:\s[^<>]{{0,500}})?>"
    r"|(?P<files>--- Content from referenced files ---)"
    r"|(?P<rules>^# AGENTS\.md instructions\b)"
    r"|^\[Request interrupted by user[^\]\n]{0,40}\]$",
    re.MULTILINE,
)
_CLOSINGS = {"files": "--- End of content ---", "rules": "</INSTRUCTIONS>", None: ""}
_PRIVATE = re.compile(r"<\s{0,9}(/?)\s{0,9}private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def without_unsaid(text: str) -> str:
    # In this order, since a file that the client quotes may have an opening `<private>` of its own.
    return _without_private(_without_clients_text(text))


def _without_clients_text(text: str) -> str:
    """A tag that is never closed stays, since the user may be asking about it."""
    kept, reached, unclosed = [], 0, set[str]()
    for opening in _OPENING.finditer(text):
        closing = f"</{opening['tag']}>" if opening["tag"] else _CLOSINGS[opening.lastgroup]
        if opening.start() < reached or closing in unclosed:
            continue
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(closing)
        else:
            kept.append(text[reached : opening.start()])
            reached = end + len(closing)
    return "".join([*kept, text[reached:]])


def _without_private(text: str) -> str:
    """A tag that is never closed hides all the rest."""
    kept, reached, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[reached : tag.start()])
        depth, reached = max(depth - 1, 0) if tag[1] else depth + 1, tag.end()
    return "".join([*kept, "" if depth else text[reached:]])
