"""Sound inputs of each parser, from which fuzzing starts. All of it is invented."""

import json
from pathlib import Path

from support import exports


def lines(*values):
    return "\n".join(map(json.dumps, values))


def each(*values):
    return [*map(json.dumps, values)]


DATES = [
    "We met between 3 May and 9 June 2021, two days before the end of last winter.",
    "Due Monday, 2024-02-29 or 25/12/2023; the last week of Q3 next year, in the 1990s, from 2019 to 2021",
    "a few weeks ago, over the past 12 months, the day after tomorrow, in 3 days, Feb 29th, this coming Fri",
    "去年十二月二十五日、上个星期三、三天前、2024年2月, 9 June 2024年2月",
]
SECRETS = [
    "My card is 4111 1111 1111 1111, exp 04/29, CVV 123. IBAN DE89 3704 0044 0532 0130 00",
    'password: "hunter2", and my PIN is four one one two. 482913 is your login code',
    "SSN 219-09-9999, born 3 May 1990; call +91 98765 43210 or mail jo@example.com",
    "curl -u jo:s3cret-pw https://x.example?api_key=a8f3k2m9x7q1w5e4r6t8 [CARD ending 1111]",
    *each({"card": 4111111111111111, "form": [{"name": "password", "value": "hunter2"}], "otp": "482913"}),
]
CONTACTS = [
    *("+1 (415) 555-2671 ext 12", "tel:5552671;phone-context=+1415;ext=3", "whatsapp:+5215512345678"),
    *("919876543210:3@s.whatsapp.net", "1234@lid", "US.1a2b", '"Jo" <Jo+a@Straße.example>', "mailto:a@b.c"),
    "+111 415 555 2671",
]
CODES = ["KTR-5093 in room 210, inv 2024 0042, x7k9q2 at https://www.shop.example.co.uk:443/a/BA117?x=1#top"]
STATEMENTS = [
    "I moved from Oslo to Rome last May, and I no longer work at Globex. My sister Ana is a nurse.",
    "We're allergic to nuts but love sushi, jazz and hiking; I don't drink coffee any more.",
    "Order #4471 was refunded. My name is Jo Lee, I'm 34, and my e-mail is jo@example.com. Call me Jo!",
    'If I won I would buy a boat. She said "I hate tea". I used to drive a Fiat, and prefer tea to coffee.',
]
FILTERS = each(
    [
        {"a": {"gt": 1, "lte": 2.5}, "not": {"b": {"contains": "x"}}},
        {"a": 2, "b": ["x"]},
        {"a": "2", "b": "x"},
    ],
    [
        {"or": [{"a.b": {"in": [1, None, "a"]}}, {"and": [{"b": {"ne": [True]}}]}]},
        {"a": {"b": 1.0}},
        {"b": [1]},
    ],
)
PAYLOADS = [
    "[00:01] Agent (Ravi): Hello.\n[00:03] Caller: My order is late.\nJo: Yes\nJo: No",
    *each(
        [{"from": "+14155552671", "type": "location", "content": {"lat": 1}, "timestamp": 1700000000}],
        {"speaker": "Jo", "role": "user", "text": "Hi", "at": "2025-01-02T03:04Z", "form_data": {"a": 1}},
    ),
    "From: Jo <jo@example.com>\nTo: a@example.com, g: b@example.com;\nSubject: =?utf-8?q?Re:_K=C3=B6ln?=\n"
    "Message-ID: <1@example.com>\nDate: Mon, 3 Jun 2024 10:00:00 +0200\n"
    'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: text/html; charset=utf-8\n'
    "Content-Transfer-Encoding: quoted-printable\n\n<p>Late &amp; <a href=3D'http://x.example'>lost</a>"
    "<blockquote>old</blockquote>\n--b\nContent-Disposition: attachment; filename*=utf-8''a.pdf\n\nx\n--b--\n",
    "\ufeff",
    f"<p>a&#{'6' * 5000};",
    "Late.\n\nBest regards,\nJo Lee\n\nOn 3 June 2024 at 10:00, Al <al@example.com> wrote:\n> Is it there?",
    "<html><!-- a --><![CDATA[b]]><![c]><div class='signature'>Jo</div><pre>a &#65;</pre><table><td>b</table>",
]
CHAT = [
    {"role": "user", "name": "Jo", "content": [{"type": "text", "text": "I live in Oslo"}]},
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "find"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "Rain", "timestamp": 1700000000},
]
FILES = [
    lines([exports.chatgpt_chat("c", "Hi", "Hello")]),
    lines([exports.claude_chat("c", exports.claude_message("a", "human", "Hi", "root"))]),
    lines(
        exports.telegram_chat(exports.telegram_message(1, "Ana", ["Hi ", {"type": "bold", "text": "you"}]))
    ),
    lines([exports.slack_message(0, "U1", "<@U2> hi", edited={"ts": "1744554700.0"})]),
    lines({"contents": [{"role": "model", "parts": [{"text": "Hi"}]}]}),
    lines([{"type": "human", "data": {"content": "Hi"}}]),
    "13/04/2025, 2:30 PM - Ana: Hi\nthere\n14/04/2025, 9:00 AM - Bo: <Media omitted>\n",
    exports.mbox(exports.mail("a", "Ana <a@example.com>", "=?gb2312?B?1uw=?=", "Hi", "References: <b@c>")),
    'user_id,text,date,importance,total\njo,"Köln, ""at last""",2025-04-13 14:30,0.5,1234.5\nal,Tea,45000,1,2\n',
    f"text,date\nTea,2025-04-13 14:{'3' * 60}\n",
    "sep=;\nEmail;Message;Time;Role;Tags\njo@example.com;Hi;13.04.2025 2:30 PM +01:00;agent;1.234,50\n",
    "---\ntitle: Plan\ndate: 2025-01-02\ntags: [a, &x b, *x]\n---\n# One\ntext [[link]]\n\n## Two\n```\n# no\n```\n",
    "---\na: !!bool true\nb: !!timestamp 2025-01-02\nc: {!!merge d: {e: !!int 1}}\n---\ntext\n===\n> # no\n- a\n",
    "+++\na.b = 1\ndate = 2025-01-02T03:04:05Z\n+++\ntext\n",
    lines(
        {"type": "entity", "name": "Jo", "entityType": "person", "observations": ["Likes tea"]},
        {"type": "relation", "from": "Jo", "to": "Al", "relationType": "knows"},
    ),
    lines(
        {"content": "Tea", "at": "2025-01-02", "key": "k", "ttl": 9},
        {"text": "Jam", "user_id": 7, "date": 1e9},
    ),
    *each(
        {"messages": CHAT, "id": "chat", "user_id": "jo"},
        {
            "results": [
                {
                    "id": "1",
                    "memory": "Tea",
                    "user_id": "jo",
                    "agent_id": "a",
                    "run_id": "r",
                    "categories": ["x"],
                }
                | {"metadata": {"a": 1}, "created_at": "2025-01-02T03:04:05-08:00", "updated_at": None}
            ],
            "relations": [{"source": "jo", "relationship": "likes", "target": "tea"}],
        },
    ),
]
SETTINGS = [
    "timezone = 'Asia/Tokyo'\nlog_level = 'info'\nurl = 'a.db'\n[storage]\npool_size = 1\nlock_timeout = 1.5\n",
    "[embedding]\nprovider = 'onnx'\nmodel = './m.onnx'\ndimension = 8\n[people]\nregion = 'IN'\n",
    "limits = { writes = 5, window = 0.5 }\n[graph]\nentities = ['a']\n[server]\nthreads = 9\n",
]
REPLIES = each({"facts": [{"turn": 1, "subject": "Jo", "predicate": "likes", "object": "tea"}]})
REQUESTS = each(
    {"configure": {"config": json.dumps({"entities": ["pet"], "connections": 3})}},
    {"build_agent": {"name": "a", "description": "Helps"}, "compact": None},
    {"before_run": {"agent": "a", "history": [{"role": "user", "content": "Where do I live?"}]}},
    {"after_run": {"agent": "a", "history": [{"role": "user", "content": "I live in Oslo"}]}},
    {"tool_call": {"name": "recall", "args": json.dumps({"queries": ["Jo"], "limit": 3})}},
    {"tool_call": {"name": "extract", "args": json.dumps({"entities": [{"key": "Jo", "turn": 1}]})}},
    {
        "tool_call": {
            "name": "extract",
            "args": json.dumps({"relations": [{"source": "Jo", "relation": "knows", "target": "Al"}]}),
        }
    },
    *(
        {"service_query": {"query": json.dumps({"op": op, "query": "Jo", "entity_id": "Jo", "limit": 2})}}
        for op in ("entities", "search", "relations", "journals")
    ),
)
_TIMES = {"as_of": "2025-01-02", "known_at": "2035-01-02T03:04Z"}
_PERIOD = {"since": "2020-01-01", "until": "2035-01-01"}
_WRITE = {"at": "2025-01-02", "ttl": 1e9, "metadata": {"a": 1}, "source": "https://x.example/a"}
_FACT = {"subject": "Jo", "predicate": "likes", "object": "tea", "negated": False}
CALLS = each(
    {"remember": {"content": "I moved to Rome last May", "key": "k", "if_version": 0, **_WRITE}},
    {
        "remember": {
            "content": "Tea",
            "facts": [_FACT],
            "vector": [1] * 8,
            "visibility": ["b"],
            "importance": 1,
        }
    },
    {"update": {"id": "ID", "content": "Jam", "based_on": 1}, "forget": {"id": ["ID"]}},
    {"recall": {"query": "Oslo last year", "limit": 3, "min_score": 0, "now": "2025-01-02", **_TIMES}},
    {"recall": {"query": "tea", "where": {"a": {"gt": 0}}, "weights": {"keyword": 1}, **_PERIOD}},
    {"context": {"query": "Oslo", "tokens": 99, "channel": "sms", "now": "2025-01-02"}},
    {"graph.upsert": {"entities": [{"name": "Jo", "aliases": ["J"]}], **_WRITE}},
    {"graph.neighbours": {"name": "Jo", "limit": 2, **_TIMES}, "graph.recall": {"queries": ["Jo"]}},
    {"procedures.save": {"name": "p", "steps": ["a"]}, "procedures.get": {"name": "p", "version": 1}},
    {"procedures.revert": {"name": "p", "version": 1}, "hooks.compact": {"limit": 2, "tokens": 99}},
    {"hooks.after_run": {"messages": CHAT, "at": "2025-01-02"}, "hooks.before_run": {"messages": CHAT}},
    {"working.add": {"session": "s", "content": "Tea", "ttl": 9, "metadata": {"a": 1}}},
    {
        "transcripts.add": {"session": "s", "bodies": each(*CHAT)},
        "transcripts.read": {"session": "s", "limit": 1},
    },
    {
        "items.search": {
            "prefix": ["a"],
            "query": "tea",
            "filter": '{"a": {"$gt": 1}}',
            "limit": 1,
            "offset": 0,
        }
    },
    {"admin.retract": {"agent": "default", **_PERIOD}},
    {"admin.retract": {"id": "ID", "version": 1, "dry_run": True}},
    {"person.describe": {"attributes": {"name": "Jo Lee", "date_of_birth": "1990-05-03"}}},
    {"person.ingest": {"channel": "web", "payload": [{"content": "Hi", "at": 1700000000, "a": 1}]}},
)
EXPORT = Path(__file__).with_name("export.jsonl").read_text().strip()
CURSORS = ["1.0", "1.2.3", "1.9.2.9", "0", "-1.0.0.0"]
