"""Mail, notes, workbooks, and the folders and archives that they come in."""

import base64
import io
import sys
import zipfile
from datetime import date, datetime

import pytest
from support.exports import chatgpt_chat, mail, mbox, save_files

from muninn import InvalidInput
from muninn.importers import files
from muninn.importers import mail as mail_reader

ANA = "Ana Silva <ana@example.com>"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gb18030", "朱镕基 €"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("Shift_JIS", "cp932", "①髙橋"),
        ("iso-2022-jp", "iso2022_jp_ext", "東京 ｶﾅ"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-1", "cp1252", "“5 €” für dich"),
        ("us-ascii", "utf-8", "5 € für dich"),
        ("us-ascii", "cp1252", "5 € für dich"),
        ("unknown-8bit", "utf-8", "5 € für dich"),
        ("utf-7", "utf-7", "5 € für dich"),
    ],
)
def test_mail_is_decoded_as_mail_programs_do(found, label, codec, text):
    data = text.encode(codec)
    word = f"=?{label}?B?{base64.b64encode(data).decode()}?=".encode()
    is_labelled = label not in ("us-ascii", "unknown-8bit")
    for subject in [word] * is_labelled + [data] * (not data.isascii()):
        raw = mail("a", ANA, "@S", "@B", f"Content-Type: text/plain; charset={label}").encode()
        raw = raw.replace(b"@S", subject).replace(b"@B", data)
        assert found("a.eml", raw)("content") == [f"Mail “{text}”:\n\n{text}"]


@pytest.mark.parametrize(
    ("name", "encoding", "end"),
    [
        ("a.mbox", "utf-8", "\n"),
        ("Inbox", "utf-8-sig", "\r\n"),
        ("a.mbox", "utf-16", "\r\n"),
        ("a.mbox", "utf-8", "\r"),
    ],
)
def test_an_mbox_keeps_senders_times_and_threads(found, name, encoding, end):
    text = mbox(
        mail("a", ANA, "Rent", "It is 900 €.\n\n>From May on.\nFrom now on, pay me."),
        mail("b", "bo@example.com", "Re: Rent", "Fine\n\n> It is 900", "In-Reply-To: <a@example.com>"),
        mail("c", ANA, "Re: Rent", "Thanks", "In-Reply-To: <b@example.com>"),
        mail("d", ANA, "Win", "Click", "X-Gmail-Labels: Spam,Unread"),
        mail("e", ANA, "Old", "Gone", "X-Mozilla-Status: 0009"),
        mail("f", ANA, "Odd", "é", "Content-Type: text/plain; charset=nonesuch"),
        "From: cy@example.com\nSubject: Undated\n",
    )
    read = found(name, text.replace("\n", end).encode(encoding))
    assert read("speaker", "content", "session")[:3] == [
        (
            "Ana Silva",
            "Mail “Rent”:\n\nIt is 900 €.\n\nFrom May on.\nFrom now on, pay me.",
            "mail:a@example.com",
        ),
        ("bo@example.com", "Mail “Re: Rent”:\n\nFine", "mail:a@example.com"),
        ("Ana Silva", "Mail “Re: Rent”:\n\nThanks", "mail:a@example.com"),
    ]
    assert read("speaker", "content")[3:] == [("cy@example.com", "Mail “Undated”")]
    assert read("at")[::3] == ["2025-04-13T16:30:00+02:00", "2025-04-13T14:30:00"]
    assert read.skipped == {"a mail marked as spam": 1, "a deleted mail": 1}
    (refused,) = read.refused
    assert text.split("\n")[refused.line + 1] == "Subject: Odd" and "'nonesuch' is unknown" in refused.cause


def test_a_mail_past_the_limit_costs_only_itself(found, monkeypatch):
    monkeypatch.setattr(mail_reader, "MAX_MESSAGE_BYTES", 500)
    read = found("a.mbox", mbox(mail("a", ANA, "Big", "x\n" * 500), mail("b", ANA, "Small", "")))
    assert read("content") == ["Mail “Small”"] and "limit of 500 bytes" in read.refused[0].cause


def contents(note):
    return [section["content"] for section in note["sections"]]


def test_loose_properties_are_kept_and_can_be_searched(found):
    text = """\
---
title: Retro: what went wrong
date created: {{date}}
tags: #work #q3
with:
  - "[[Ana Silva|Ana]]"
  - "[[Bo]]"
owners:
  - @cy
rating: 7
cover: https://example.com/a.jpg
empty:
---
![[Board.base]]

---
## Lessons
Ship less.
## Pictures
![](a.png)
"""
    read = found("retro.md", text)
    (note,) = read.notes
    assert note["title"] == "Retro: what went wrong"
    assert contents(note) == [
        "tags: #work #q3;\nwith: Ana, Bo;\nowners: @cy;\nrating: 7",
        "## Lessons\n\nShip less.",
    ]
    assert note["sections"][1]["metadata"]["rating"] == 7
    assert note["sections"][1]["metadata"]["date created"] == "{{date}}"
    assert read.skipped == {"a section that has only embeds, rules or comments": 2}


def test_every_note_of_a_vault_is_stored_or_named(found):
    notes = {
        "Blade Runner.md": "---\ndirector: '[[Ridley Scott]]'\n---\n",
        "Dated.md": "---\ncreated: 2025-04-13\n---\n",
        "Plan 0123456789abcdef0123456789abcdef.md": "Swim",
        "Rule.md": "---\n",
        "Void.md": "",
    }
    read = found("vault", files=notes)
    assert [(note["title"], contents(note)) for note in read.notes] == [
        ("Blade Runner", ["director: Ridley Scott"]),
        ("Dated", ["created: 2025-04-13"]),
        ("Plan", ["Swim"]),
        ("Rule", []),
        ("Void", []),
    ]
    assert read.skipped["a note with no text and no properties"] == 2


@pytest.mark.parametrize("written", ["22-10-06", "22/10/06", "22.10.06", "03/04/2025"])
def test_a_notes_ambiguous_date_is_not_guessed(found, written):
    read = found("a.md", f"---\ndate: {written}\n---\nText")
    assert {(each["at"], each["metadata"]["date"]) for each in read.notes[0]["sections"]} == {(None, written)}
    assert "--dates" in next(iter(read.skipped))


def test_a_short_year_is_placed_by_the_option_or_by_other_dates(found):
    note = found("a.md", "---\ndate: 22-10-06\n---\nText", dates="year-first").notes[0]
    assert note["sections"][0]["at"] == "2022-10-06T00:00:00"
    with pytest.raises(InvalidInput, match="year first or last"):
        found("a.csv", "text,date\na,22-10-06\n")
    assert found("a.csv", "text,date\na,22-10-06\nb,1-11-06\n")("at")[0] == "2006-10-22T00:00:00"


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.title = "Blank"
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
        sheet["D4"].number_format = "00000"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_a_workbook_is_read_sheet_by_sheet(found):
    calls = [
        ["Calls in April"],
        [],
        ["Note", "Date", "Total", "Zip", "Paid", "Customer"],
        ['Köln; "at last",\nreally', datetime.fromisoformat("2025-04-03T14:30"), 1.234, 1067, True, 17],
        [None, date(2025, 4, 4)],
        ["Card", None, None, None, None, 1234567890123456789],
    ]
    data = workbook(
        Calls=calls,
        Sums=[["Month", "Sum"], ["May", 1]],
        Hidden=[["Note"], ["Secret"]],
        More=[["Text"], ["a, b"]],
    )
    read = found("book.xlsx", data)
    assert read("content", "at", "metadata") == [
        ('Köln; "at last",\nreally', "2025-04-03T14:30:00", {"total": 1.234, "zip": "01067", "paid": True}),
        ("a, b", None, None),
    ]
    assert [(each.file.rpartition(" ")[2], each.line) for each in read.refused] == [
        ("Calls", 5),
        ("Calls", 6),
    ]
    assert "rounded" in read.refused[1].cause
    assert [*read.skipped] == [
        "an empty sheet",
        "a row above the header",
        "a sheet with no column of text",
        "a hidden sheet",
    ]


def test_a_workbook_that_cannot_be_read_says_why(found, monkeypatch):
    with pytest.raises(InvalidInput, match=r"sheet Sums.*--column content=NAME"):
        found("a.xlsx", data := workbook(Sums=[["Month", "Sum"], ["May", 1]]))
    with pytest.raises(InvalidInput, match="workbook is damaged"):
        found("b.zip", files={"[Content_Types].xml": "<", "xl/workbook.xml": "<"})
    with pytest.raises(InvalidInput, match="a document"):
        found("c.zip", files={"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"})
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InvalidInput, match=r"muninn-memory\[xlsx\]"):
        found("a.xlsx", data)


@pytest.mark.parametrize("name", ["mixed", "mixed.zip"])
def test_each_file_of_a_folder_is_read_in_its_own_format_or_named(found, name):
    given = {
        "export/conversations-000.json": [chatgpt_chat("c", "Hi")],
        "export/user.json": {"id": "u"},
        "export/file-1.md": "I live on the moon",
        "broken/conversations.json": "[{",
        "Maildir/cur/17.host:2,S": mail("a", ANA, "Rent", ""),
        "letter.txt": "Subject: Rent\nFrom: the landlord\n\nPay",
        "calls.csv": "text\nTea",
        "__MACOSX/._letter.txt": b"\0" * 9,
    }
    read = found(name, files=given)
    assert sorted(read("content")) == ["Hi", "Mail “Rent”"] and [note["title"] for note in read.notes] == [
        "letter"
    ]
    assert read.skipped.total() == 4 and "cut short" in read.refused[0].cause
    assert found(name, files=given, format="csv")("content") == ["Tea"]


def test_names_in_an_archive_as_windows_and_macos_write_them(found, tmp_path):
    data = save_files(tmp_path / "a.zip", {"notes\\K??ln.md": "Dom", "../../up.md": "Out"}).read_bytes()
    read = found("b.zip", data.replace(b"K??ln", "Köln".encode()))
    assert [note["source"].partition("b.zip")[2] for note in read.notes] == ["/notes/Köln.md", "/up.md"]


def test_an_archive_past_a_limit_is_refused_unread(found, tmp_path, monkeypatch):
    def declaring(size):
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
            archive.writestr("a.md", "Text")
            archive.filelist[0].file_size = size
        return saved.getvalue()

    monkeypatch.setattr(zipfile.ZipFile, "read", None)
    with pytest.raises(InvalidInput, match="over the limit of 17,179,869,184 bytes"):
        found("a.zip", declaring(files.MAX_UNPACKED_BYTES + 1))
    with pytest.raises(InvalidInput, match="over the limit of 200 times its own size"):
        found("a.zip", declaring(1 << 29))
    with pytest.raises(InvalidInput, match="damaged or cut short"):
        found("a.zip", declaring(4)[:-30])
