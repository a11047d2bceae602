"""What the readers make of files, with no store."""

import csv
import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn import InvalidInput
from muninn.importers import Refused, Skipped
from muninn.importers.files import File
from muninn.importers.formats import READERS, recognise
from muninn.importers.items import Reading, Row
from muninn.importers.json_values import values
from muninn.importers.spelling import Times
from muninn.text import decoding

CLEAN = "user_id,text,date,importance,total\n"
CLEAN += 'jo,"Köln, ""at last""",2025-04-13 14:30,0.5,1234.5\nal,Tea,2025-03-04,1,2\n'
ROWS = [
    {
        "content": 'Köln, "at last"',
        "at": "2025-04-13T14:30:00",
        "importance": 0.5,
        "metadata": {"total": 1234.5},
    },
    {"content": "Tea", "at": "2025-03-04T00:00:00", "importance": 1, "metadata": {"total": 2}},
]
GERMAN = "User ID;Text;Date;Importance;Total\n"
GERMAN += 'jo;"Köln, ""at last""";13.04.2025 14:30;0,5;1.234,50\nal;Tea;04.03.2025;1;2\n'


@pytest.fixture
def read(tmp_path):
    def read(data, name="in", encoding="utf-8", **options):
        (path := tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        file, reading = File(name, path, encoding), Reading(**options)
        read.format = recognise(file, reading)
        return list(READERS[read.format].read(file, reading))

    return read


def records(items):
    assert not refused(items)
    return [item.record for item in items if isinstance(item, Row)]


def refused(items):
    return {item.line: item.cause for item in items if isinstance(item, Refused)}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n\n  \n,,,,,\n"),
        CLEAN.replace("ö", "o\u0308"),
        CLEAN.replace("2025-04-13 14:30", "4/13/2025 2:30 PM").replace("2025-03-04", "3/4/25"),
        CLEAN.replace("2025-04-13", "13/04/2025").replace("2025-03-04", "04/03/2025"),
        CLEAN.replace("1234.5", '"1,234.50"').replace("0.5,", "50%,"),
        "Notes\n\n" + CLEAN,
        "Description,Weekly export\nDate,2025-05-01\n" + CLEAN + "Total,,,1.5,1236.5\n",
        "#TYPE System.Object\n" + CLEAN + CLEAN.partition("\n")[0],
        GERMAN,
        "sep=;\n" + GERMAN,
        GERMAN.replace(";", "\t").encode("utf-16"),
        GERMAN.replace(";", "; "),
    ],
)
def test_a_table_as_people_save_it(read, data):
    items = read(data)
    assert records(items) == ROWS
    assert [item.person for item in items if isinstance(item, Row)] == [("id", "jo"), ("id", "al")]


def test_another_code_page_is_named_and_never_guessed(read):
    with pytest.raises(InvalidInput, match=r"line 2: This is not UTF-8 text.*--encoding windows-1252"):
        read(CLEAN.encode("cp1252"))
    assert records(read(CLEAN.encode("cp1252"), encoding="windows-1252")) == ROWS


@pytest.mark.parametrize(
    ("word", "page"),
    [("España", "windows-1252"), ("Łódź", "windows-1250"), ("Иван", "windows-1251"), ("東京", "shift_jis")],
)
def test_the_error_shows_which_code_page_reads_right(read, word, page):
    with pytest.raises(InvalidInput, match=f"line 3: .*--encoding {page} reads '{word}'"):
        read(f"user,note\r\njo,Tea\r\nal,{word}\r\n".encode(page))


@pytest.mark.parametrize("gap", ["n/a", "NaN", "-", "#DIV/0!", "#N/A"])
def test_a_cell_with_no_value_leaves_its_column_as_it_is(read, gap):
    one, other = records(read(f"text,total,paid,due\na,12.5,TRUE,13/04/2025\nb,{gap},{gap},{gap}\n"))
    assert one["metadata"] == {"total": 12.5, "paid": True, "due": "2025-04-13"}
    assert other["metadata"] == dict.fromkeys(("total", "paid", "due"), gap)


@pytest.mark.parametrize("column", ["customer_id", "phone", "key", "session"])
def test_an_id_that_a_spreadsheet_rounded_is_refused(read, column):
    causes = refused(read(f"{column};note\n1.23457E+15;Tea\n9,19876E+11;Cats\n123E15;Chess\n"))
    assert [*causes] == [2, 3] and all("Export the column as text" in each for each in causes.values())


def test_each_faulty_row_is_named_by_its_first_line(read):
    items = read(
        'Title\ntext,date\n"Two\nlines",2025-01-01\n,2025-01-02\nOne, two,2025-01-03\nx,soon\n"open,\nmore\n'
    )
    assert [item.line for item in items if isinstance(item, Row)] == [3]
    causes = refused(items)
    assert [*causes] == [5, 6, 7, 8]
    assert "text is empty" in causes[5] and "3 cells" in causes[6] and "'soon' is not a time" in causes[7]
    assert "runs on to line 9" in causes[8]


def test_other_columns_keep_what_they_mean(read):
    table = (
        "text;zip;Order No;serial;paid;due;either;role;metadata\n"
        'a;94103;17;007;TRUE;13/04/2025;1,234;Manager;"{""x"": [1]}"\nb;10115;18;8;false;01/05/2025;2,345;Customer;\n'
    )
    one, other = records(read(table))
    assert one["metadata"] == {
        "zip": "94103",
        "order_no": "17",
        "serial": "007",
        "paid": True,
        "due": "2025-04-13",
        "either": "1,234",
        "role": "Manager",
        "x": [1],
    }
    assert (other["role"], other["metadata"]["due"]) == ("user", "2025-05-01")


def test_columns_can_be_chosen(read):
    table = "Subject,Body,user,Date,Time\nLate,It is late,jo,2025-01-02,14:30\n"
    (row,) = read(table, columns={"content": ["subject", "BODY"], "metadata": ["user"]})
    assert (row.person, row.record) == (
        None,
        {"content": "Late\nIt is late", "at": "2025-01-02T14:30:00", "metadata": {"user": "jo"}},
    )
    with pytest.raises(InvalidInput, match=r"no column 'usr'. Did you mean 'user'"):
        read(table, columns={"person": ["usr"]})
    assert records(read("Note\nTea, or coffee\nMilk\n", "a.csv")) == [
        {"content": "Tea, or coffee"},
        {"content": "Milk"},
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2025/04/03 9:05", "2025-04-03T09:05"),
        ("3 Apr 2025", "2025-04-03"),
        ("03-Apr-25", "2025-04-03"),
        ("Thursday, April 3rd, 2025 at 9:05 pm", "2025-04-03T21:05"),
        ("Thu Apr 03 2025 09:05:00 GMT+0200 (Central European Summer Time)", "2025-04-03T09:05+02:00"),
        ("Thu, 03 Apr 2025 09:05:00 GMT", "2025-04-03T09:05Z"),
        ("03.04.2025", "2025-04-03"),
        ("04/04/2025", "2025-04-04"),
        ("20250403", "2025-04-03"),
        ("45750,5", "2025-04-03T12:00"),
        (1743671100, "2025-04-03T09:05Z"),
        (1743671100000, "2025-04-03T09:05Z"),
        *(
            (each, None)
            for each in ("April 2025", "3 April", "9:05", "2025", "31/02/2025", "13/13/2025", "1.74E+12")
        ),
        ("3 Apr 2025 9:05 IST", None),
    ],
)
def test_times(tmp_path, written, meant):
    times = Times(File("in", tmp_path), None, lambda: [written])
    if meant:
        assert times.read(written, 1) == datetime.fromisoformat(meant).isoformat()
    else:
        with pytest.raises(InvalidInput, match="is not a time"):
            times.read(written, 1)


def test_the_order_of_day_and_month_is_never_guessed(read):
    with pytest.raises(InvalidInput, match=r"line 2: '03/04/2025' .* no other date decides. Add --dates"):
        read("text,date\na,03/04/2025\n")
    with pytest.raises(InvalidInput, match="has both '13/04/2025' and '04/13/2025'"):
        read("text,date\na,13/04/2025\nb,04/13/2025\n")
    assert records(read("text,date\na,03/04/2025\n", dates="month-first"))[0]["at"][:10] == "2025-03-04"
    lines = '{"content": "a", "at": "03/04/2025"}\n{"content": "b", "at": "13/04/2025"}'
    assert records(read(lines))[0]["at"][:10] == "2025-04-03"


ITEM = {"id": "1", "memory": "Likes tea", "user_id": 17, "created_at": "2025-01-02"}
HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("data", "format", "count"),
    [
        ([ITEM], "mem0", 1),
        ({"count": 1, "results": [ITEM]}, "mem0", 1),
        ({"kind": "mem0_oss_qdrant_export", "source": {"sdk": "python"}, "records": [ITEM]}, "mem0", 1),
        (HELLO, "messages", 2),
        ({"messages": HELLO}, "messages", 2),
        ([HELLO, {"messages": HELLO}], "messages", 4),
        ({"entities": [{"name": "A", "entityType": "b", "observations": []}], "relations": []}, "mcp", 1),
        ({"type": "Entity", "name": "A"}, "mcp", 1),
        ([{"text": "a", "timestamp": 1743671100}], "records", 1),
        ({"content": "a", "role": "user", "tier": "semantic"}, "records", 1),
    ],
)
def test_json_is_recognised_in_any_layout(read, data, format, count, indent):
    for copies in (1, 2):
        items = read((json.dumps(data, indent=indent) + "\n") * copies)
        assert (read.format, len(items), refused(items)) == (format, count * copies, {})


@pytest.mark.parametrize(
    "text", ["[a link](b) first\n", "Notes\nBuy milk, eggs\n", "Well, note, this\nis prose.\n"]
)
def test_prose_is_no_table(read, text):
    read(text, "a.txt")
    assert read.format == "notes"


def test_a_fault_in_json_is_placed(read):
    assert [*refused(read('{"content": broken\n{"content": "a"}\n\n{"content": "b"\n'))] == [1, 4]
    with pytest.raises(InvalidInput, match=r"line 3: This is not JSON"):
        read('[\n{"content": "a"},\n{"content" "b"}\n]')
    with pytest.raises(InvalidInput, match="cut short"):
        read(json.dumps({"results": [ITEM]})[:-2])
    with pytest.raises(InvalidInput, match="nested too deeply"):
        read("[" * 100_000, "a.json")


def test_a_chat_gives_its_turns(read):
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "x"}}]
    messages = [
        {"role": "system", "content": "I live in the cloud"},
        {"role": "user", "name": "Ana", "content": parts, "timestamp": "2025-01-02"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "Sunny", "cached": True},
    ]
    items = read(
        json.dumps({"messages": messages, "model": "m", "id": "s", "user": "jo", "metadata": {"a": 1}})
    )
    shared = {"session": "s", "metadata": {"a": 1}}
    assert records(items) == [
        {"content": "Look", "role": "user", "speaker": "Ana", "at": "2025-01-02T00:00:00", **shared},
        {
            "content": "Sunny",
            "role": "tool",
            "source": "tool:weather",
            **shared,
            "metadata": {"a": 1, "cached": True},
        },
    ]
    assert [item.what for item in items if isinstance(item, Skipped)] == [
        "a system prompt",
        "a message with no text",
    ]
    assert items[1].person == ("id", "jo")
    for fault in ({"role": "usr", "content": "x"}, {"role": "user"}, 7):
        assert refused(read(f"{json.dumps(HELLO)}\n{json.dumps([*HELLO, fault])}"))[2].startswith(
            "Message 3: "
        )


def test_a_note_is_cut_at_its_headings(read):
    text = "---\ndate: 3 Apr 2025\ntags: [no, 12:30]\n---\nIntro\n# A\n## B\nb\n```\n# code\n```\nC\n-\nc\n# Lone\n"
    (note,) = read(text.replace("\n", " \r\n"), "a.md")
    sections = note.document["sections"]
    assert [each["content"] for each in sections] == [
        "tags: no, 12:30",
        "Intro",
        "# A\n## B\n\nb\n```\n# code\n```",
        "# A\n## C\n\nc",
        "# Lone",
    ]
    assert (sections[2]["at"], sections[2]["metadata"]) == (
        "2025-04-03T00:00:00",
        {"tags": ["no", "12:30"], "section": "A > B"},
    )
    (note,) = read("---\nJust a rule, and prose.\n\n---\n", "2024-02-29 day.md")
    assert [(each["at"], "prose" in each["content"]) for each in note.document["sections"]] == [
        ("2024-02-29", True)
    ]
    (note,) = read("word " * 50_000, "long.txt")
    assert [len(each["content"].split()) for each in note.document["sections"]] == [20_000, 19_999, 10_001]


TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
JSON = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=30)
@given(
    st.lists(JSON, max_size=4),
    st.integers(3, 40),
    st.sampled_from([None, 1]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_json_read_in_blocks_is_json_read_whole(tmp_path_factory, items, block, indent, encoding):
    path = tmp_path_factory.getbasetemp() / "blocks.json"
    path.write_text(json.dumps({"n": 1.5e-7, "results": items}, indent=indent, ensure_ascii=False), encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_BLOCK", block)
        assert [each.data for each in values(File("in", path))] == items


@settings(max_examples=30)
@given(
    st.lists(st.text('ab,;\t|"\n ', min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_table(tmp_path_factory, texts, separator):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(saved.getvalue().encode())
    found = records(list(READERS["csv"].read(File("in", path), Reading())))
    assert [each["content"] for each in found] == [text.strip() for text in texts]
