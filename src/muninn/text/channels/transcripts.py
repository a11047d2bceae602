"""Splitting the transcript of a call into its turns."""

import re
from collections import Counter
from itertools import islice

from muninn.model.errors import InvalidInput
from muninn.model.inputs import MAX_BATCH_RECORDS
from muninn.text.channels.messages import Message, role_of

_TURN = re.compile(
    r"^[ \t]{0,8}(?:\[?(?P<offset>\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,3})?)\]?[ \t-]{1,3})?"
    r"(?P<label>[^\W\d][^\n:,.?!]{0,39})[:：](?!//)[ \t]*",
    re.MULTILINE,
)
_UNNAMED = re.compile(r"(?:speaker|spk)[ _]?\w{1,2}", re.IGNORECASE)


def read_transcript(text: str) -> list[Message]:
    """A message for each labelled turn, or one for the whole text. Fillers and stutters stay."""
    turns = _turns(text)
    if not turns:
        return [Message(text)]
    heading = text[: turns[0].start()].strip()
    messages = [Message(heading, role=None)] if heading else []
    for turn, end in zip(turns, [*(turn.start() for turn in turns[1:]), len(text)], strict=True):
        if said := text[turn.end() : end].strip():
            label = turn["label"].strip()
            role = role_of(label)
            metadata = {"offset": turn["offset"]} if turn["offset"] else {}
            messages.append(Message(said, None if role else label, role, metadata=metadata))
    return messages or [Message(text)]


def _turns(text: str) -> list[re.Match[str]]:
    """The lines that start a turn. "Address: 12 Main Street" has the same form, so a name must earn it."""
    lines = list(islice(_TURN.finditer(text), MAX_BATCH_RECORDS + 1))
    if len(lines) > MAX_BATCH_RECORDS:
        raise InvalidInput(
            f"voice: the transcript is over the limit of {MAX_BATCH_RECORDS:,} turns. Split it."
        )
    counts = Counter(line["label"] for line in lines)
    sure = {label for label in counts if role_of(label) or _UNNAMED.fullmatch(label)}
    names = {label for label in counts if label not in sure and label.istitle()}
    speakers = sure | {label for label in names if counts[label] > 1}
    if len(counts) == 2 and (len(sure) == 1 or speakers) and "user" not in map(role_of, sure):
        speakers |= names  # A call has two sides.
    return [line for line in lines if line["label"] in speakers] if sure or len(speakers) > 1 else []
