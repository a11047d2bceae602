"""Telling the customer from the agent, in a conversation whose turns carry names or addresses."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from muninn.model.records import MessageRole
from muninn.text.channels.messages import Message
from muninn.text.matching.profiles import Profile, traits_of

_SERVING = re.compile(
    r"\b(?:how (?:can|may) (?:i|we) (?:help|assist)|what can (?:i|we) do for you"
    r"|thanks?(?: you)? for (?:calling|contacting|reaching out|holding)|you(?:'ve| have) reached"
    r"|anything else (?:i|we) can)",
    re.IGNORECASE,
)


class Names(NamedTuple):
    """What the customer is called."""

    known: Sequence[str] = ()
    guessed: Sequence[str] = ()
    """From an id or an address, which need not be a name at all."""

    def fit(self, speaker: str) -> bool:
        """Whether a label is one of these, or a part of it, or has it as a part: "Ms Rao" and "Asha Rao"."""
        said, names = _words(speaker), map(_words, (*self.known, *self.guessed))
        return bool(said) and any(name and (said <= name or name <= said) for name in names)


def names_in(attributes: Mapping[str, str]) -> list[str]:
    """The name that a person's attributes give, if they do."""
    words = traits_of(Profile("", attributes)).name
    return [" ".join(words)] if words else []


def _words(name: str) -> set[str]:
    return set(traits_of(Profile("", {"name": name})).name)


def with_directions(messages: Sequence[Message], is_customer: Callable[[str], bool]) -> list[Message]:
    """The messages, with those that another number or address sent to the customer as the assistant's.

    A strange sender alone says nothing: the customer may have an address that is not linked yet.
    """
    inbound = [bool(each.sender and is_customer(each.sender)) for each in messages]
    has_spoken = any(inbound)
    return [
        replace(each, role="assistant")
        if each.sender and not is_own and (has_spoken or any(map(is_customer, _recipients(each))))
        else each
        for each, is_own in zip(messages, inbound, strict=True)
    ]


def _recipients(message: Message) -> list[str]:
    lists = (str(message.metadata.get(header, "")) for header in ("to", "cc"))
    return [each for listed in lists for each in listed.split(",") if each]


def with_sides(messages: Sequence[Message], names: Names) -> list[Message]:
    """The messages, with a role for each named speaker whose side can be told."""
    sides: dict[str, MessageRole | None] = {
        each.speaker: None for each in messages if each.speaker and each.role is None
    }
    for speaker in sides:
        if names.fit(speaker):
            sides[speaker] = "user"
        elif any(each.speaker == speaker and _SERVING.search(each.content) for each in messages):
            sides[speaker] = "assistant"
    present = {*sides.values(), *(each.role for each in messages)}
    unknown = [speaker for speaker, side in sides.items() if side is None]
    # A conversation has two sides, and a lone sender is the customer unless they go by another name.
    if len(unknown) == 1 and "user" not in present and ("assistant" in present or not names.known):
        sides[unknown[0]] = "user"
    elif len(unknown) == 1 and "user" in present and "assistant" not in present:
        sides[unknown[0]] = "assistant"
    return [replace(each, role=each.role or sides.get(each.speaker or "")) for each in messages]
