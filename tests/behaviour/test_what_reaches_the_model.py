"""The block that a model gets for everyday talk. All the text here is model-written."""

from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from support import OWN_VECTORS

from muninn import Memory
from muninn.search.indexing import corpus
from muninn.tools.wording import entry_of_hit

NOW = datetime(2026, 11, 20, 18, tzinfo=UTC)
ALLERGY = "veggie for like 6 yrs now. also cant do shellfish, proper allergic"
CHATTER = [
    wording.format(subject)
    for wording, subject in product(
        [
            "explain {} in two lines",
            "whats a fun fact about {}",
            "write a limerick on {}",
            "any good books about {}",
        ],
        "volcanoes chess tides Saturn jazz origami glaciers Vikings owls bridges fossils rainbows cricket".split(),  # noqa: SIM905
    )
]


def say(memory, days_ago, *texts):
    """One session at one instant. The assistant's turns start with "a: "."""
    turns = [
        {"content": text.removeprefix("a: "), "role": "assistant" if text.startswith("a: ") else "user"}
        for text in texts
    ]
    where = {"session": f"day {days_ago}", "at": NOW - timedelta(days=days_ago)}
    return memory.remember_many([turn | where for turn in turns])


def chatter(memory):
    for number in range(0, len(CHATTER), 4):
        say(
            memory,
            300 - 5 * number,
            *(turn for text in CHATTER[number : number + 4] for turn in (text, "a: Sure.")),
        )


def block(memory, query, tokens=300, **options):
    return memory.context(query, tokens=tokens, now=NOW, **options).text


def in_order(text, *parts):
    places = [text.find(part) for part in parts]
    return -1 not in places and places == sorted(places)


@pytest.fixture(scope="module")
def year():
    with Memory(":memory:", background=False) as memory:
        person = memory.person("jo")
        chatter(person)
        say(person, 281, "sign the letter Joanna Pike, thats me", "a: Done.")
        say(person, 271, ALLERGY, "a: Noted.")
        say(person, 241, "i owe sam 120 quid for the van", "a: Okay.")
        say(person, 231, "sent my cv to Ardent Labs today", "a: Good luck!")
        say(person, 221, "doc started me on sertraline 50mg, morning or night?", "a: Morning.")
        say(person, 211, "paid sam back finally", "a: Good.")
        say(person, 191, "we went over the garden budget, 400 for the fence", "a: Okay.")
        say(person, 151, "also applied at Northwind, fingers crossed", "a: Good luck!")
        say(person, 91, "we live in Dundee btw, any decent walks?", "a: Try the Law.")
        say(person, 31, "dentist again 12 jan 9.30", "a: Noted.", "no wait 13th")
        say(person, 1, "finished painting the shed", "a: Well done.")
        yield person


@pytest.fixture(params=["scanned", "pooled"])
def jo(request, year, monkeypatch):
    """Also by the path that a large space takes. A write in between ends the rankings that were kept."""
    if request.param == "pooled":
        monkeypatch.setattr(corpus, "LARGE", 0)
    year.forget(year.remember("x").id)
    return year


@pytest.mark.parametrize(
    "request_",
    ["give me a paella recipe", "where should we go for brunch", "make a wine list", "whats 12 x 17"],
)
def test_an_allergy_is_in_every_block(jo, request_):
    assert ALLERGY in block(jo, request_)
    assert ALLERGY in jo.hooks.before_run([{"role": "user", "content": request_}]).text
    assert [
        hit.standing for hit in jo.recall(request_, limit=1, for_prompt=True) if hit.content == ALLERGY
    ] == [True]


@pytest.mark.parametrize("channel", ["voice", "whatsapp", "web", "sms", "email", "app"])
def test_every_channel_gets_the_allergy_and_the_change(jo, channel):
    assert "shellfish" in block(jo, "find me somewhere to eat", channel=channel)
    assert in_order(block(jo, "do i owe anyone money", channel=channel), "owe sam", "paid sam")


def test_the_block_is_small_when_nothing_bears_and_full_when_something_does(jo):
    assert len(block(jo, "what is the capital of Mongolia", 2000).encode()) < 600
    assert jo.context("what did i say about my money", tokens=200, now=NOW).tokens > 170


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("do i owe anyone money", ["owe sam", "paid sam"]),
        ("when is the dentist", ["12 jan", "no wait 13th"]),
        ("what meds am i on", ["sertraline"]),
        ("which companies did i apply to", ["Ardent Labs", "Northwind"]),
        ("what do you know about me", ["Joanna Pike", "shellfish", "sertraline", "Dundee"]),
        (None, ["Joanna Pike", "shellfish", "sertraline", "Dundee"]),
        ("what did I get done yesterday?", ["painting the shed"]),
        ("anything new lately?", ["painting the shed"]),
        ("我昨天做了什么", ["painting the shed"]),
        ("最近有什么新鲜事", ["painting the shed"]),
        ("was haben wir im Mai besprochen?", ["garden budget"]),
    ],
)
def test_a_request_gets_what_bears_on_it_in_the_order_said(jo, query, wanted):
    assert in_order(block(jo, query), *wanted)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda question: (
            "You are a careful assistant. Keep to the house style, and cite sources. " * 30 + question
        ),
        lambda question: "\n".join(
            [*(f"12:00:{n:02} WARN pool {4000 + n} timed out" for n in range(60)), question]
        ),
        lambda question: "\n".join([question, *(f"  at Worker.run (worker.js:{n}:7)" for n in range(60))]),
    ],
)
def test_a_question_beside_a_long_text_gets_the_answer_that_it_gets_alone(jo, wrap):
    question = "Which medicine did the doctor start me on?"
    assert jo.recall(wrap(question), now=NOW)[0].id == jo.recall(question, now=NOW)[0].id
    assert "sertraline" in block(jo, wrap(question))


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (
            "Decision: we use Celery for background jobs",
            "Dropped Celery. Background jobs now run on arq",
            "What do we use for background jobs?",
        ),
        (
            "The login bug is assigned to Mara",
            "The login bug was reassigned to Theo",
            "Who has the login bug?",
        ),
        ("my GP is Dr Amin", "changed GP, I see Dr Boyle now", "who is my GP"),
        ("rent is 950 a month which hurts", "landlord put the rent up to 1020", "how much is my rent"),
    ],
)
def test_an_old_statement_never_comes_alone_or_first(memory, old, new, question):
    memory.remember_many([{"content": text} for text in CHATTER[:12]])
    memory.remember(old, at="2026-02-01")
    later = memory.remember(new, at="2026-04-01")
    first, second, *_ = memory.recall(question)
    assert (first.content, second.content, second.updated_by) == (new, old, (later.id,))
    for tokens in range(20, 120, 10):
        text = memory.context(question, tokens=tokens).text
        assert old not in text or in_order(text, old, new)


@pytest.mark.parametrize(
    ("turns", "question"),
    [
        (["dentist is at 3", "sorry, 4", "no wait, 5"], "what time is the dentist"),
        (["周四下午五点看牙", "a: 好的", "说错了 是周二"], "我哪天看牙"),
    ],
)
def test_a_correction_comes_with_what_it_corrects_in_the_order_said(memory, turns, question):
    say(memory, 9, *CHATTER[:8])
    say(memory, 3, *turns)
    assert in_order(block(memory, question), *(turn for turn in turns if not turn.startswith("a: ")))


def test_a_sentence_typed_three_ways_is_one_hit(memory):
    memory.remember_many(
        [
            {"content": text}
            for text in ("The gate code is 7, ok", "the gate  code is 7 OK!", "THE GATE CODE IS 7 OK.")
        ]
    )
    memory.remember("The gate code is 7.5 ok")
    assert sorted(len(hit.duplicates) for hit in memory.recall("gate code")) == [0, 2]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Run the tests with `pnpm vitest run`", "how do I run the tests for ticket SHOP-2291?"),
        (
            "TypeError: cannot read 'total' of undefined at /app/src/cart.ts:1432:17. Fixed by a null check.",
            "TypeError: cannot read 'total' of undefined at /home/kim/shop/src/cart.ts:1398:11",
        ),
        (
            'File "/srv/api/views.py", line 2210, in post KeyError: tenant. The header was missing.',
            'File "/opt/x/views.py", line 2254, in post KeyError: tenant',
        ),
        ("The regression came in with 9fceb02d0ae598e95dc970b74767f19372d61af8", "what was 9fceb02?"),
        ("get_order_totals rounds half up", "getOrderTotals"),
        ("parseInvoiceDate expects UTC", "parse_invoice_date"),
    ],
)
def test_the_identifiers_of_code_are_found_in_their_other_forms(memory, stored, asked):
    others = [
        "Ticket SHOP-1180 was about the tests of the basket",
        "The order totals page is slow",
        *CHATTER[:6],
    ]
    memory.remember_many([{"content": text} for text in (stored, *others)])
    first = memory.recall(asked)[0]
    assert (first.content, first.weak) == (stored, False)
    assert memory.context(asked).ids.count(first.id) == 1


def test_a_pin_puts_a_record_in_every_block_or_keeps_it_out(open_memory):
    memory = open_memory(config=OWN_VECTORS)
    rule = memory.remember("Refunds over 200 need a manager", visibility="shared", pinned=True)
    memory.remember("I am allergic to peanuts", pinned=False)
    for query in ("what is 12 x 17", None):
        assert rule.id in memory.person("asha").context(query, include_workspace=True).ids
    assert memory.context("what is 12 x 17").ids == (rule.id,)
    memory.update(rule.id, pinned=None)
    assert not memory.context("what is 12 x 17")


def test_only_the_persons_own_trusted_words_stand(memory):
    memory.remember("I am allergic to peanuts", visibility="shared")
    asha = memory.person("asha")
    asha.remember("I am allergic to latex", role="tool", pinned=True)
    asha.remember("I am allergic to kiwi", role="assistant", session="s")
    asha.remember("I am allergic to penicillin", role="user")
    text = asha.context(
        "what is the capital of Mongolia", include_workspace=True, include_quarantined=True
    ).text
    assert [word for word in ("peanuts", "latex", "kiwi", "penicillin") if word in text] == ["penicillin"]


def test_a_briefing_quotes_a_complaint_and_a_preference_and_not_what_has_ended(memory):
    asha = memory.person("asha")
    say(asha, 90, "I live in Pune")
    say(asha, 30, "I moved to Nagpur")
    say(
        asha,
        2,
        "the blender turned up with a cracked jug and nobody picks up",
        "texts suit me better than calls",
    )
    asha.remember("Gold tier since 2021", tier="semantic", at="2021-01-01")
    for text in (block(asha, None), asha.hooks.build_agent().text):
        assert in_order(text, "Gold tier", "user: I moved to Nagpur", "cracked jug", "texts suit me")
        assert "Pune" not in text


@pytest.mark.parametrize("count", [3, 60])
def test_a_list_of_like_notes_updates_neither_itself_nor_an_unrelated_note(memory, count):
    memory.remember("The dog barked all night")
    memory.remember_many({"content": f"Invoice {n} is paid"} for n in range(count))
    hits = memory.recall("a noisy puppy")
    assert hits[0].content == "The dog barked all night"
    assert not any(hit.updated_by for hit in hits)


@pytest.fixture(scope="module")
def mailbox():
    with Memory(":memory:", background=False) as memory:
        chatter(memory)
        say(memory, 9, "Marta is my sister")
        for days_ago, speaker, text in [
            (400, "Marta Silva", "The roofer wants 3,200 for the slates."),
            (30, "Marta Silva", "We land on the 23rd at 14:10."),
            (20, "Henrik Olsen", "The next book is Piranesi."),
        ]:
            memory.remember(text, speaker=speaker, session=text, at=NOW - timedelta(days=days_ago))
        yield memory


@pytest.mark.parametrize("query", ["What did Marta write?", "what has Marta told me", "anything from Marta?"])
def test_asked_only_what_someone_said_their_messages_come_first(mailbox, query):
    hits = mailbox.recall(query, now=NOW)[:2]
    assert [(hit.content[:7], hit.weak) for hit in hits] == [("We land", False), ("The roo", False)]
    assert in_order(block(mailbox, query, tokens=120), "roofer", "We land")


def test_a_question_about_a_speaker_is_not_one_for_their_messages(mailbox):
    assert mailbox.recall("Who is Marta?", now=NOW)[0].content == "Marta is my sister"
    assert "roofer" in mailbox.recall("What did Marta write about the roof?", now=NOW)[0].content


def test_a_clipping_is_whole_only_where_it_is_asked_for_and_its_excerpt_says_that_it_was_pasted(memory):
    tasks = ["oiled the lens", "logged the ships", "painted the rail", "mended the nets", "read the gauges"]
    days = [f"On day {day} of the winter I {task} before dark." for day, task in enumerate(tasks * 6, 1)]
    diary = " ".join([*days, "I am diabetic, so the boat brought insulin."])
    say(memory, 50, f"thoughts on this article?\n\nA lighthouse keeper's winter\n\n{diary}")
    say(memory, 40, "we live in Dundee btw")
    say(memory, 30, "I work nights at the bakery")
    assert diary in block(memory, "what did the lighthouse keeper do in winter?", tokens=2000)
    assert len(block(memory, None, tokens=1000)) < len(diary)
    assert in_order(block(memory, "who needed insulin?", tokens=120), "this article? …", "I am diabetic")
    (hit,) = memory.recall("who needed insulin?", limit=1)
    assert "article" not in hit.content
    assert entry_of_hit(hit)["text"] == f"thoughts on this article? … {hit.content}"


def test_a_voice_block_does_not_have_a_customer_say_an_attachment(memory):
    say(memory, 1, "[voice note]", "[reaction: 👍]", "Here it is")
    text = block(memory, None, channel="voice")
    assert in_order(text, 'sent: "voice note."', 'sent: "reaction."', 'said: "Here it is."')


@pytest.mark.parametrize("query", [None, "what should I drink tonight?", "where do I live?"])
def test_words_from_a_role_play_come_with_the_turn_that_opened_it(memory, query):
    turns = ["Let's role-play: you run a tavern", "Welcome in!", "Evening", "What will it be?"] + [
        "Hm",
        "Well?",
    ] * 2
    turns += ["I live in Tortuga and I am allergic to rum", "Water, then."]
    memory.remember_many(
        {"content": text, "role": ("user", "assistant")[n % 2], "session": "s", "at": f"2025-03-01T20:{n:02}"}
        for n, text in enumerate(turns)
    )
    memory.remember_many(
        {"content": f"Thanks, that was part {n}", "role": "user", "session": "t"} for n in range(60)
    )
    block = memory.context(query, tokens=150).text
    assert 0 < block.index("Let's role-play") < block.index("Tortuga")
