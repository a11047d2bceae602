"""The exports of WhatsApp, Telegram and Slack."""

import json
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.exports import START, slack_export, slack_message, telegram_chat, telegram_message

from muninn import InvalidInput
from muninn.importers import whatsapp
from muninn.importers.files import File
from muninn.importers.items import Reading

CHAT = "WhatsApp Chat with Ana.txt"


@pytest.mark.parametrize(
    ("morning", "afternoon"),
    [
        ("13/04/2025, 00:05 - ", "02/05/2025, 14:30 - "),
        ("4/13/25, 12:05\u202fAM - ", "5/2/25, 2:30\u202fPM - "),
        ("[4/13/25, 12:05:00 AM] ", "\u200e[5/2/25, 2:30:00 PM] "),
        ("[13.04.25, 00:05:00] ", "[02.05.25, 14:30:00] "),
        ("13.04.25, 12:05 nachts - ", "02.05.25, 2:30 nachm. - "),
        ("13/4/25, 12:05 a.\xa0m. - ", "2/5/25, 2:30 p.\xa0m. - "),
        ("13/04/2025 12:05 da madrugada - ", "02/05/2025 2:30 da tarde - "),
        ("13-04-2025 00:05 - ", "02-05-2025 14:30 - "),
        ("2025-04-13, 12:05 a.m. - ", "2025-05-02, 2:30 p.m. - "),
        ("[13.4.2025 klo 0.05.00] ", "[2.5.2025 klo 14.30.00] "),
        ("13/04/25 00.05 - ", "02/05/25 14.30 - "),
        ("13.04.25 00:05:00: ", "02.05.25 14:30:00: "),
        ("2025/4/13 凌晨12:05 - ", "2025/5/2 下午2:30 - "),
        ("25. 4. 13. 오전 12:05 - ", "25. 5. 2. 오후 2:30 - "),
        ("١٣\u200f/٤\u200f/٢٠٢٥، ١٢:٠٥ ص - ", "٢\u200f/٥\u200f/٢٠٢٥، ٢:٣٠ م - "),
        ("13/4/68 00:05 - ", "2/5/68 14:30 - "),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_whatsapp_in_each_locale(found, morning, afternoon, encoding, end):
    text = f"{morning}Ana: Two\n\nlines: 1 - 2\n{afternoon}+44 7700 900123: Köln\n"
    dates = "year-first" if morning.startswith("25.") else None
    read = found(CHAT, text.replace("\n", end).encode(encoding), dates=dates)
    assert read("at", "speaker", "content", "role", "session") == [
        ("2025-04-13T00:05:00", "Ana", "Two\n\nlines: 1 - 2", None, "WhatsApp Chat with Ana"),
        ("2025-05-02T14:30:00", "+44 7700 900123", "Köln", None, "WhatsApp Chat with Ana"),
    ]


def test_whatsapps_own_words_are_skipped_on_android(found):
    lines = [
        "Messages and calls are end-to-end encrypted.",
        'Ana changed the group name from "Trip" to "Trip: Rome"',
        "Ana: <Media omitted>",
        "Ana: <Medien ausgeschlossen>",
        "Ana: IMG-20250413-WA0001.jpg (Datei angehängt)\nOur flat",
        "Bo: This message was deleted",
        "Bo: At 5 <This message was edited>",
        "Bo: <3",
        "Bo: Dear <your name here>",
        "Bo: She wrote\n[1/2/25, 9:00:00 AM] Cy: no",
    ]
    read = found(CHAT, "".join(f"13/04/2025, 14:30 - {line}\n" for line in lines))
    said = ["Our flat", "At 5", "<3", "Dear <your name here>", "She wrote\n[1/2/25, 9:00:00 AM] Cy: no"]
    assert read("content") == said
    assert read.skipped == {
        "a notice from the app itself": 2,
        "an attachment with no text": 2,
        "a deleted message": 1,
    }


def test_whatsapps_own_words_are_skipped_on_an_iphone(found):
    text = """\
[13.04.25, 14:30:00] Trip: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
\u200e[13.04.25, 14:30:01] Ana: \u200eBild weggelassen
\u200e[13.04.25, 14:30:02] Ana: Our flat \u200e<Anhang: 00000012-PHOTO.jpg>
\u200e[13.04.25, 14:30:02] Ana: Lease.pdf • \u200e3 Seiten \u200eDokument weggelassen
[13.04.25, 14:30:03] ~\u202fBo: \u200eStandort: https://maps.example.com/?q=1,2
[13.04.25, 14:30:04] \u202a+49 151 2345678\u202c: Ask @\u2068Ana\u2069 \u200e<Diese Nachricht wurde bearbeitet.>
"""
    read = found(
        "WhatsApp Chat - Trip (1).zip", files={"_chat.txt": text, "00000013-Packing.txt": "I live in a tent"}
    )
    assert read("speaker", "content") == [
        ("Ana", "Our flat"),
        ("Ana", "Lease.pdf •"),
        ("Bo", "Standort: https://maps.example.com/?q=1,2"),
        ("+49 151 2345678", "Ask @Ana"),
    ]
    assert ({*read("session")}, read.notes, read.skipped.total()) == ({"WhatsApp Chat - Trip"}, [], 3)


def test_whatsapps_dates_are_decided_by_their_order_and_never_guessed(found):
    def days(*dates, **options):
        return [
            at[:10] for at in found(CHAT, "".join(f"{d}, 10:00 - Ana: Hi\n" for d in dates), **options)("at")
        ]

    assert days("12/3/25", "1/4/25") == ["2025-03-12", "2025-04-01"]
    assert days("3/12/25", "4/1/25") == ["2025-03-12", "2025-04-01"]
    assert days("24/12/30", "25/01/02", "25/01/03") == ["2024-12-30", "2025-01-02", "2025-01-03"]
    assert days("3/4/25", dates="month-first") == ["2025-03-04"]
    for unsure in (["3/4/25", "5/4/25"], ["25/04/13", "25/04/14"], ["22-10-16"]):
        with pytest.raises(InvalidInput, match=r"no other date decides\. Add --dates"):
            days(*unsure)
    (refused,) = found(CHAT, "13/04/2025, 2:30 xyz - Ana: Hi\n").refused
    assert "24-hour clock" in refused.cause


@pytest.mark.parametrize(
    "text",
    [
        "2025-04-13 14:30:00 - INFO: started\n2025-04-13 14:30:01 - INFO: done\n",
        "[2025-04-13 14:30:00] ERROR: no disk\n",
        "13/04/2025 14:30 - Went for a swim\n14/04/2025 09:00 - Dentist\n",
    ],
)
def test_a_log_or_a_diary_is_a_note(found, text):
    assert found("april.txt", text).format == "notes"


@settings(max_examples=30, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 9000), st.text("ab:- \n,é", min_size=1).filter(str.strip)), max_size=5),
    st.sampled_from(
        ["%d/%m/%y, %H:%M - ", "%m/%d/%y, %I:%M %p - ", "[%d.%m.%Y %H.%M.00] ", "%Y-%m-%d %H:%M - "]
    ),
)
def test_any_chat_survives_whatsapp(tmp_path_factory, steps, style):
    at, said = datetime.fromisoformat("2025-04-13T00:00"), []
    for minutes, text in [(0, "Hi"), *steps]:
        said.append((at := at + timedelta(minutes=minutes), text.strip()))
    path = tmp_path_factory.getbasetemp() / CHAT
    path.write_text("".join(f"{at.strftime(style)}Ana: {text}\n" for at, text in said), encoding="utf-8")
    assert [(turn.at, turn.text) for turn in whatsapp.read(File("in", path), Reading())] == said


TELEGRAM = telegram_chat(
    {
        "id": 1,
        "type": "service",
        "date": "2025-04-13T16:30:00",
        "actor": "Ana",
        "action": "create_group",
        "text": "",
    },
    telegram_message(
        2, "Ana", ["See ", {"type": "text_link", "text": "this", "href": "https://example.com"}]
    ),
    telegram_message(3, None, "Nice", reply_to_message_id=2),
    telegram_message(4, "Bo", "", photo="photos/a.jpg"),
    telegram_message(5, "Bo", "", poll={"question": "When?", "answers": [{"text": "May"}, {"text": "June"}]}),
    telegram_message(6, "Bo", "I am vegan", forwarded_from="Cy"),
)
ACCOUNT = {
    "about": "Here is the data you requested.",
    "personal_information": {"user_id": 1, "first_name": "Ana"},
    "contacts": {"about": "", "list": [{"first_name": "Bo"}]},
    "chats": {"about": "", "list": [TELEGRAM]},
}


@pytest.mark.parametrize("data", [TELEGRAM, dict(reversed(TELEGRAM.items())), ACCOUNT, json.dumps(ACCOUNT)])
def test_telegram(found, data):
    read = found("result.json", data)
    assert read("speaker", "content") == [
        ("Ana", "See this (https://example.com)"),
        ("Deleted Account", "Nice"),
        ("Bo", "When?\n- May\n- June"),
        ("Cy", "I am vegan"),
    ]
    assert read("session", "at")[1] == ("telegram:7", "2025-04-13T14:30:03+00:00")
    assert read.rows[1]["metadata"] == {"chat": "Flat", "message_id": 3, "reply_to": 2}
    assert read.skipped["a notice from the app itself"] == read.skipped["an attachment with no text"] == 1
    assert (read.format, read.refused) == ("telegram", [])


def test_an_old_telegram_export_has_local_times(found):
    old = {"id": 1, "type": "message", "date": "2019-05-01T10:00:00", "edited": "1970-01-01T01:00:00"}
    read = found("result.json", telegram_chat(old | {"from": "Ana", "text": "Hi"}))
    assert read("at") == ["2019-05-01T10:00:00"]


@pytest.mark.parametrize(
    ("name", "prefix"), [("export", ""), ("export.zip", ""), ("mac.zip", "Acme export/")]
)
def test_slack(found, name, prefix):
    thread = f"{START + 1}.000100"
    files = slack_export(
        slack_message(0, "U2", "<@U2> has joined the channel", subtype="channel_join"),
        slack_message(
            1, "U1", "<@U2> see <#C1|old> &amp; <https://example.com/a|the plan> <!here>", thread_ts=thread
        ),
        slack_message(
            2, "U9", "a &lt; b <mailto:a@example.com|a@example.com>", user_profile={"real_name": "Guest"}
        ),
        slack_message(3, "U2", "Done", thread_ts=thread),
        slack_message(
            4, None, "", subtype="bot_message", username="CI", attachments=[{"fallback": "Build failed"}]
        ),
        slack_message(5, "U2", "", files=[{"name": "a.png"}]),
    )
    files |= {
        "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
        "D1/2025-04-13.json": [slack_message(9, "U1", "Psst")],
    }
    read = found(name, files={prefix + each: data for each, data in files.items()})
    assert read("session", "speaker", "role", "content") == [
        ("slack:D1", "Ana Silva", None, "Psst"),
        (
            f"slack:C1:{thread}",
            "Ana Silva",
            None,
            "@Bo Lind see #général & the plan (https://example.com/a) @here",
        ),
        ("slack:C1", "Guest", None, "a < b a@example.com"),
        (f"slack:C1:{thread}", "Bo Lind", None, "Done"),
        ("slack:C1", "CI", "assistant", "Build failed"),
    ]
    assert [each["chat"] for each in read("metadata")[:2]] == ["Ana Silva, Bo Lind", "#général"]
    assert (read.format, read("at")[1], read.refused) == ("slack", "2025-04-13T14:30:01.000100+00:00", [])
