"""WhatsApp's text export, which writes dates, times and its own notices in the phone's locale.

    13/04/2025, 14:30 - Ana: Hello          on Android
    [4/13/25, 2:30:05 PM] Ana: Hello        on an iPhone

It has no ids, and only the file's name says which chat it is. So a message is known by its time, speaker and text.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path
from typing import get_args

from muninn.importers.files import File, spelt
from muninn.importers.items import DateOrder, Item, Reading, Refused, Skipped, Turn
from muninn.importers.spelling import in_order
from muninn.importers.turns import ATTACHMENT, NOTICE

_MARKS = "\u200e\u200f\u061c\ufeff"
_INVISIBLE = dict.fromkeys(map(ord, _MARKS + "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"))
_WORDS = r"[^\d\[\]:,\n-]{0,20}?"
_HEADER = re.compile(
    rf"(?P<bracket>\[)?(?P<date>\d{{1,4}}(?P<mark>[-/.]) ?\d\d?[-/.] ?\d{{1,4}})"
    rf"\.?(?: ?[гр]\.)?[,،]?\s(?P<before>{_WORDS})"
    rf"(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>[0-5٠-٥۰-۵०-५]\d)(?:[:.](?P<second>\d\d))?(?P<after>{_WORDS})"
    r"(?(bracket)\]\s|(?:\s[-–]|:)\s)"
)
_SPEAKER = re.compile(r'([^:"“”„«»\n]{1,100}?):(?:\s|$)')
"""A notice has no speaker, but may have a colon within quotes, as in a group's new name."""
_NAMED_AS_CHAT = re.compile(r"whatsapp|^_?chat\b", re.IGNORECASE)
_COPY = re.compile(r" ?\(\d+\)$")
_PERIODS = {
    word: hours
    for hours, words in {
        range(
            12
        ): "am vorm morgens vormittags 上午 凌晨 清晨 早上 午前 오전 ص πμ öö fm ap dop sa pg पूर्वाह्न सुबह "
        "inthemorning delamañana delamadrugada damanhã damadrugada",
        range(
            12, 24
        ): "pm nachm nachmittags abends 下午 晚上 傍晚 午後 오후 م μμ ös em ip odp ch ptg अपराह्न दोपहर शाम "
        "intheafternoon intheevening delatarde datarde",
        range(10, 22): "mittags 中午 noon delmediodía",
        range(18, 30): "nachts 半夜 午夜 रात atnight midnight delanoche danoite",
    }.items()
    for word in words.split()
}
"""The twelve hours that each word for a part of the day may stand for."""
_FIRST_YEAR, _BUDDHIST_ERA = 2009, 543

_EDITED = re.compile(
    r"\s*<[^<>\n]{0,40}(?:edit|bearbeitet|modifi|bewerkt|измен|düzenlen|编辑|編輯|編集|수정|تعديل)[^<>\n]{0,40}>$"
)
_MEDIA = re.compile(
    r"<[^\W\d_][^<>=/\n]{0,30}(?: |[^\x00-\x7f])[^<>=/\n]{0,80}>"  # <Media omitted>, in any language
    r"|(?:[A-Z]{3}-\d{8}-WA\d+\.\w+|\u200e.+\.\w{2,5}) \(.+\)|.+ \(file attached\)|null"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
)
_DELETED = re.compile(
    r"(?:This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht"
    r"|Se eliminó este mensaje|Eliminaste este mensaje|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Mensagem apagada|Você apagou esta mensagem|Questo messaggio è stato eliminato|Hai eliminato questo messaggio"
    r"|Dit bericht is verwijderd|Данное сообщение удалено|Вы удалили данное сообщение|Pesan ini dihapus"
    r"|Bu mesaj silindi|这条消息已被删除|このメッセージは削除されました|تم حذف هذه الرسالة)\.?"
)

Numbers = tuple[int, ...]


def is_chat(file: File) -> bool:
    """A log or a diary may have such times too, but not with a speaker after most of them."""
    lines = [line.translate(_INVISIBLE) for line in file.head() if line.strip()]
    headers = [found for line in lines if (found := _HEADER.match(line))]
    if not headers or headers[0].string not in lines[:3]:
        return False
    speakers = [found[1] for each in headers if (found := _SPEAKER.match(each.string, each.end()))]
    is_log = headers[0]["second"] and (not headers[0]["bracket"] or all(map(str.isupper, speakers)))
    return bool(_NAMED_AS_CHAT.search(file.path.name)) or (2 * len(speakers) >= len(headers) and not is_log)


def read(file: File, reading: Reading) -> Iterator[Item]:
    days: list[Numbers] = []
    has_24_hours = False
    for _, header, _ in _messages(file):
        if header:
            days += [numbers] if days[-1:] != [numbers := _numbers(header)] else []
            has_24_hours |= not 1 <= int(header["hour"]) <= 12
    order = reading.dates or _order(file, days)
    session = _chat_name(file)
    for line, header, text in _messages(file):
        if header is None:
            yield Skipped(file.name, line, "text before the first message")
        elif not (day := _day(_numbers(header), order)):
            yield Refused(
                file.name, line, f"{header['date']!r} is not a date of this chat, which is read {order}."
            )
        elif (clock := _clock(header, has_24_hours=has_24_hours)) is None:
            yield Refused(
                file.name, line, f"The time in {header[0]!r} is unknown. Export with a 24-hour clock."
            )
        else:
            yield _message(file, line, header, text, datetime.combine(day, clock), session)


def _messages(file: File) -> Iterator[tuple[int, re.Match[str] | None, str]]:
    """Each with its first line's number, its header, and all its lines."""
    start, header, lines = 1, None, list[str]()
    for number, line in enumerate(file.lines(), 1):
        found = _HEADER.match(line[:200].translate(_INVISIBLE))
        # Lines that were pasted from another phone's chat are part of a message.
        if found and (header is None or found.group("bracket", "mark") == header.group("bracket", "mark")):
            if text := "".join(lines).rstrip():
                yield start, header, text
            start, header, lines = number, found, []
        lines.append(line)
    if text := "".join(lines).rstrip():
        yield start, header, text


def _message(file: File, line: int, header: re.Match[str], whole: str, at: datetime, session: str) -> Item:
    if not (named := _SPEAKER.match(header.string, header.end())):
        return Skipped(file.name, line, NOTICE)
    # The text keeps its invisible marks for now, since an iPhone puts one before all that it writes itself.
    marked = _EDITED.sub("", whole.split(":", named.string.count(":", 0, named.end()))[-1].lstrip(" "))
    first, _, rest = marked.partition("\n")
    text, why = marked, ATTACHMENT
    if _DELETED.fullmatch(marked.translate(_INVISIBLE).strip()):
        text, why = "", "a deleted message"
    elif _MEDIA.fullmatch(first.strip()) or _MEDIA.fullmatch(first.translate(_INVISIBLE).strip()):
        text = rest
    elif header["bracket"] and whole.startswith("\u200e") and "\u200e" in marked:
        caption = marked.rpartition("\u200e")[0].partition("\u200e")[0]
        text = marked if "://" in marked and not caption else caption
    elif header["bracket"] and marked.startswith("\u200e") and not rest and "://" not in marked:
        text, why = "", NOTICE
    if not (text := text.translate(_INVISIBLE).strip()) and marked.strip():
        return Skipped(file.name, line, why)
    speaker = unicodedata.normalize("NFKC", named[1]).removeprefix("~").strip()
    return Turn(
        file.name,
        line,
        text,
        session=session,
        known_by=("content", "at", "speaker"),
        at=at,
        role=None,
        speaker=speaker,
        metadata={"chat": session},
    )


def _chat_name(file: File) -> str:
    """An iPhone calls every chat _chat.txt, and names the archive."""
    path = file.path.absolute()
    name = path.parent.name if path.stem == "_chat" else path.name
    name = re.sub(r"(?i)(?:\.txt|\.zip|\.gz)+$", "", spelt(Path(name)))
    return (
        "WhatsApp Chat" if file.is_stream and not file.within else _COPY.sub("", name).translate(_INVISIBLE)
    )


def _numbers(header: re.Match[str]) -> Numbers:
    return tuple(map(int, re.findall(r"\d+", header["date"])))


def _day(numbers: Numbers, order: DateOrder) -> date | None:
    year, month, day = in_order(numbers, "year-first" if numbers[0] > 99 else order)
    if year < 100:
        year += 2000 if year < _FIRST_YEAR + _BUDDHIST_ERA - 2500 else 2500
    year -= _BUDDHIST_ERA if year > 2500 else 0  # as Thai phones count
    with suppress(ValueError):
        return date(year, month, day) if year >= _FIRST_YEAR else None
    return None


def _order(file: File, days: list[Numbers]) -> DateOrder:
    """The one in which the dates exist and follow each other. If several fit, none is guessed."""
    readings = {order: [_day(each, order) for each in days] for order in get_args(DateOrder)}

    def faults(dates: list[date | None]) -> int:
        steps = pairwise(filter(None, dates))
        return dates.count(None) + sum(later < earlier - timedelta(days=1) for earlier, later in steps)

    fewest = min(map(faults, readings.values()))
    fitting: list[DateOrder] = [order for order, dates in readings.items() if faults(dates) == fewest]
    first = next(header for _, header, _ in _messages(file) if header) if days else None
    # Few locales put a short year first, so it takes a sign of that: dashes, or the last number changing alone.
    steps = [earlier[:2] == later[:2] for earlier, later in pairwise(days)]
    if len(fitting) > 1 and first and first["mark"] != "-" and 2 * sum(steps) <= len(steps):
        fitting = [order for order in fitting if order != "year-first"]
    if len(fitting) > 1 and first and first["mark"] == ".":
        fitting = [order for order in fitting if order != "month-first"]
    if first and len({tuple(readings[order]) for order in fitting}) > 1:
        choices = " or ".join(f"--dates {order}" for order in fitting)
        raise file.fault(
            f"{first['date']!r} can be read in several ways, and no other date decides. Add {choices}."
        )
    return fitting[0]


def _clock(header: re.Match[str], *, has_24_hours: bool) -> time | None:
    hour = int(header["hour"])
    words = re.sub(r"[\s.]", "", header["before"] + header["after"]).lower()
    if hours := _PERIODS.get(words):
        hour = next(each for each in hours if each % 12 == hour % 12) % 24
    elif words and not has_24_hours:
        return None
    with suppress(ValueError):
        return time(hour, int(header["minute"]), int(header["second"] or 0))
    return None
