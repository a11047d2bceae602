"""One change in many wordings, and what only sounds like one. Under each statement are the later ones."""

import re
from uuid import uuid4

import pytest
from support import OWN_VECTORS

from muninn import Memory

ENDS = """
I live in Berlin
    we relocated to Dundee last spring
    I left Berlin | I've left Berlin for good | I left Berlin for Lisbon | We relocated to Lisbon last month
    I live in Lisbon these days | Actually I live in Lisbon, not Berlin | Correction: I live in Lisbon
    I don't live in Berlin | I'm no longer in Berlin | I'm not in Berlin anymore | I'm not based in Berlin any more
    My new home is Lisbon | My new city is Lisbon | I've been living in Lisbon since March
    Now that I live in Lisbon, what should I see? | Now that I've moved to Lisbon, where can I buy a bike?
    I moved to the Netherlands | I moved to Lisbon for work | I moved here to Lisbon in May
    I have relocated to Lisbon | My family and I moved to Lisbon | My wife and I have moved to Lisbon
    Me and Tom moved to Lisbon | I moved away from Berlin | I just moved to Lisbon, any tips?
    I just moved to Lisbon and need a dentist, can you help? | Guess what, I moved to Lisbon
    Big news: I moved to Lisbon | Quick update - we moved to Lisbon | The user moved to Lisbon
    User now lives in Lisbon | User has relocated from Berlin to Lisbon. | The user's current city is Lisbon
    User's home is in Lisbon | I MOVED TO LISBON | I moved to St. Louis | I moved to Washington, D.C.
Customer is on the premium plan
    Customer dropped to the basic plan | The customer downgraded to Basic | Customer's plan is now Free
I work at Acme
    I quit Acme | I left Acme | I joined Google | I've joined Google | I joined Google last week | I started at Google
    I started a new job at Google | I started working at Google | I work for Google now | I moved to Google as a PM
    I was let go | I'm no longer at Acme | I'm not at Acme anymore | I no longer work for Acme
    I resigned from Acme yesterday | I quit my job at Acme | I left Acme for Google | I left Acme to join Google
    My new employer is Google | I'm now a designer at Google | I'm retired now | I'm unemployed
    I lost my job last week | I got a new job at Google | I've started my new role at Google
    I'm working at Google these days | User joined Google as a staff engineer | User left Acme
    The user is now employed by Google | i joined google
My girlfriend is Mia
    Mia and I broke up | We broke up | I broke up with Mia | My girlfriend and I split up | I'm single now
    I'm single again | I broke up with my girlfriend | I'm dating Zoe now | My new girlfriend is Zoe
    Me and Mia split up last week | User broke up with Mia | User and Mia broke up
I'm married to Tom
    Tom and I got divorced | I'm divorced | We divorced last year | My husband and I divorced | My husband passed away
I'm single
    I'm dating Zoe | I'm engaged | My girlfriend is Zoe | I married Tom
I'm vegetarian
    I eat meat again | I'm no longer vegetarian | I'm not a vegetarian anymore | I went vegan
    I stopped being vegetarian | I started eating meat again | I gave up being vegetarian | I'm pescatarian now
    I quit being a vegetarian | I'm eating meat again | I've become vegan | User is no longer a vegetarian
    I eat chicken now
I have a dog named Rex
    Rex died | Rex passed away last week | My dog died | My dog Rex died | I no longer have a dog | We rehomed Rex
    I don't have a dog anymore | User's dog Rex died
My cat is called Miso
    Miso died | My cat died | My cat Miso passed away
I drive a Honda Civic
    I sold my Honda Civic | I sold the Civic | I sold my car | I drive a Tesla now | I don't have a car anymore
I have an iPhone
    I sold my iPhone
I use Vim
    I switched from Vim to Emacs | I stopped using Vim | I don't use Vim anymore
I'm allergic to peanuts
    I'm not allergic to peanuts after all | Turns out I'm not allergic to peanuts
I drink coffee
    I quit coffee | I gave up coffee | I stopped drinking coffee | I don't drink coffee anymore | I've cut out coffee
I'm learning Spanish
    I stopped learning Spanish
I'm a nurse
    I'm a teacher now | I became a teacher | I'm no longer a nurse | I now work as a teacher
My manager is Ana
    Bob is my new manager | My manager is now Bob | I report to Bob now | My new boss is Bob
    Ana is no longer my manager
My name is Ana
    Actually my name is Anna | My name's Anna | User's name is Anna | I changed my name to Anna
I'm 34
    I just turned 35 | I'm 35 now | I turned 35 yesterday
My locker code is 4417
    My locker code is now 9902 | My locker code changed to 9902 | The locker code is now 9902
    My new locker code is 9902 | I changed my locker code to 9902
My dentist appointment is on March 3
    My dentist appointment got moved to March 9 | I cancelled my dentist appointment
    My dentist appointment was cancelled | I rescheduled my dentist appointment to March 9
I'm planning a trip to Japan
    I cancelled my trip to Japan | The Japan trip is off | We called off the Japan trip
    The trip to Japan is cancelled | I cancelled the Japan trip
I'm moving to Oslo
    I'm not moving to Oslo after all | I'm no longer moving to Oslo | I moved to Oslo
My mom lives in Rome
    My mother moved to Pisa | User's mum moved to Pisa
Ana's sister lives in Rome
    Ana's sister moved to Milan
My sister lives in Rome
    My sister moved to Milan | User's sister moved to Milan | My sister has relocated to Milan | My sister left Rome
My favourite colour is green
    My favorite color is blue now | Blue is my favourite colour now | My fav colour is blue
I want a refund for order 7731
    I accepted a replacement for order 7731 | I'll take a replacement for order 7731 instead | Order 7731 was refunded
    I got my money back for order 7731 | I no longer want a refund for #7731 | I agreed to an exchange on order 7731
    I took store credit for order 7731 | The refund for order 7731 came through
    Customer accepted a replacement for order 7731
I love steak
    I no longer like steak | I've gone off steak
I live in Leeds
    I've left the UK | We left Leeds in March | I left England for good
    I've just relocated to Glasgow with my partner | I recently moved up to Glasgow | I moved down to Bristol
    I'm settled in Glasgow now | We're living in Glasgow now | I live in Glasgow now, not Leeds
    I've now moved to Glasgow | As of last week I live in Glasgow | FYI I moved to Glasgow | I emigrated to Canada
    I moved to Glasgow two days ago | I moved to Glasgow this week | I moved to Glasgow for a job
    I moved to Glasgow today | I live in the Glasgow area now | Please remember that I live in Glasgow
    The user has recently moved to Glasgow | User lives in Glasgow (moved from Leeds) | User is now based in Glasgow
    User relocated to Glasgow in June 2025 | I moved to Glasgow after I got the job
    I moved to Glasgow when my lease ended last month | I'm living in Glasgow these days | I now reside in Glasgow
    I moved to Tromsø
I work at Initech
    I now work at Hooli | I began working for Hooli | I took a job with Hooli | I'm employed by Hooli now
    I've been working at Hooli for two weeks | I don't work at Initech anymore | I handed in my notice and left Initech
    I was made redundant | I recently joined Hooli as a PM | My employer is now Hooli | User no longer works at Initech
    User quit their job | User was laid off from Initech | I work at Hooli now | I'm working at Hooli this year
    I quit Initech yesterday | I left Initech in May | I quit my job yesterday | I got fired
    I work remotely for Hooli now | I'm a PM at Hooli now
My boyfriend is Sam
    Sam and I have broken up | Yesterday Sam and I broke up | So, Sam and I split up last month | User is now single
    User and their boyfriend broke up
I have a cat called Miso
    Miso passed away | My cat passed away yesterday | Our cat Miso died | Sadly Miso died on Tuesday
I'm vegan
    I'm not vegan anymore | I'm vegetarian now | I eat meat now | I'm no longer a vegan | User stopped being vegan
My phone number is 555 0134
    My new number is 555 0199
"""

LEAVES = """
I live in Berlin
    I might move to Oslo | Do I live in Oslo? | I'm thinking of moving to Oslo | I'd love to live in Oslo
    If I moved to Oslo, would I be happy? | I almost moved to Oslo | I nearly moved to Oslo last year
    I never moved to Oslo | I left Berlin for the weekend | I left Berlin this morning | I left Berlin at 6am
    I left Berlin on Friday for a conference | I'm in Oslo this week | I'm in Oslo now for a conference
    I'm staying in Oslo | My sister moved to Oslo | My friend Tom lives in Oslo | Tom said I live in Oslo
    I lived in Oslo as a child | I moved to Oslo in 2010 | Write a story where I live in Oslo
    My character lives in Oslo | In my novel I live in Oslo | I live in Slack | I live in Excel these days
    I moved to Python | I moved the meeting to Oslo | I moved to Tuesday | I live in Kreuzberg, Berlin
    I live in Germany | I'm moving to Oslo next year | We moved to AWS | We moved to Vercel
    We moved to Snowflake last quarter | I moved to Obsidian from Notion | I moved to Chapter 3 | She moved to Oslo
    Imagine I moved to Oslo | I wish I lived in Oslo | Translate: I live in Oslo
    How do I say I live in Oslo in Norwegian | Should I say I live in Oslo | I moved to Oslo, just kidding
    I live in fear of spiders | I will be living in Oslo from June | I could live in Oslo
    People think I live in Oslo | Before moving to Oslo I need a visa | After moving to Oslo I would need a visa
    I'm living in Oslo for two weeks | I moved to Oslo for the summer | Here is my friend's bio: I live in Oslo
    Tom wrote this. I live in Oslo. | Can you fix the grammar in this sentence: I lives in Oslo
    Please proofread: I moved to Oslo last year | Draft an email saying I moved to Oslo | We are based in Oslo
    Our company moved to Oslo | I moved to Oslo as a teenager | I moved to Oslo after college, then came to Berlin
    I moved to Oslo once
I work at Acme
    I joined Zoom | I joined Tinder | I joined Costco | I joined Tom for lunch | I joined Planet Fitness
    I joined Toastmasters | I joined Facebook | I joined Google Meet | I joined Duolingo | I interviewed at Google
    I applied to Google | I might join Google | I left Acme at 5pm | I left Acme early today | I left Berlin
    I left Tom | My wife joined Google | I'm working at Starbucks this afternoon | I'm working at home
    I work at night | I almost quit my job | I want to quit my job | I'm at Google for a meeting | I quit smoking
    I quit Twitter | I started at Chapter 2 | I got an offer from Google | I volunteer at Oxfam
    I also work at Starbucks on weekends | I joined Strava | I joined Mensa | I'm with Vodafone now
    I'm at Heathrow now
I like tea
    I like coffee | I love coffee | I prefer coffee in the morning | My sister hates tea | I don't like green tea
    I hate iced tea
My girlfriend is Mia
    Tom and Ana broke up | We broke up the monolith | The call broke up | My sister broke up with Tom
    I'm seeing Tom tomorrow | I'm seeing Dune tonight | We split up the work
I have a dog named Rex
    My phone died | My sister's dog died | My cat died | Tom died
My name is Ana
    I'm Hungry | I'm Brazilian | I'm Swiss | I'm OK | I'm Team Edward | I'm Catholic | Name is required
    I'm Kenyan | I'm Tom's sister
I'm a nurse
    I'm a terrible cook | I'm not a doctor | I'm a bad driver | I'm a slow writer | I'm a nervous driver
    I'm the designated driver
My dog is called Rex
    My dog is a Labrador
I live in Leeds
    I left Leeds for a week | I left Leeds for Christmas | I never left Leeds | I haven't left Leeds
    I wish I had left Leeds | If I left Leeds, where would I go? | I left Leeds United | I nearly left Leeds
    My sister left Leeds | Can you summarise this email? Hi Noor, I moved to Oslo.
    Here's a message from Tom: I moved to Oslo | I left Leeds station | I live in England | I live in the UK
    I left Leeds in 2010 | I left Leeds when I was 18 | Did I say I moved to Oslo?
    Tom moved to Oslo, and loves it | I moved Tom to Oslo | I shifted to Agile | I moved to Team Blue
    I moved to Level 3 | I moved to Fedora | I moved to Arch from Ubuntu | I moved to Claude
    I'm living in Oslo for a month | I live near Tesco | I live near Hyde Park | I live outside London's bubble
    I left Leeds yesterday for a holiday | I left Leeds on Friday and I'm back Monday
I work at Initech
    I left Initech's office | I left Initech for lunch | I joined Sarah and Tom | I joined Sarah at the pub
    I joined Sarah on her trip | I joined Slack | I quit the app | I quit Chrome | If I quit, what happens?
    I smoked for years but I quit | I tried yoga. I quit. | Tom fired me up | My boss let me go early
    Tom let me go first | Mum let me go to the party | I joined Labour | I joined LinkedIn | I joined Gold's Gym
    I joined Book Club | I'm self-employed on the side | I left the company party | I'm not at Initech today
    I joined Weight Watchers | I joined Sarah yesterday for a run | The user table is at Hooli
My boyfriend is Sam
    Maybe Sam and I broke up | If Sam and I broke up, who gets the cat? | Sam and I almost broke up
    Sam and I split up the chores | We split up to search the park | We split up and searched the park
    Did Sam and I break up? | I dreamt Sam and I broke up | Sam and I never broke up | We broke up for Christmas
    My ex and I broke up in 2019 | Tom and I broke up in 2019 | We broke up in 2010 | I'm single-minded
    We split up in two groups
I have a cat called Miso
    I have a cat called Tofu | My cat Tofu died | I have two cats | Miso almost died | I adopted a cat
I drive a Honda Civic
    I drive Tom to school | I drive Uber on weekends | My car is dirty | My car is in the shop | I sold my bike
    I drive Ana crazy
I'm vegetarian
    I don't eat chicken | My dog eats chicken
"""


def cases(table, ends):
    for block in re.split(r"\n(?! )", table.strip()):
        earlier, *laters = re.split(r"\n +| \| ", block)
        yield pytest.param(earlier, laters, ends, id=f"{earlier}-{'ends' if ends else 'stays'}")


@pytest.fixture(scope="module")
def store():
    with Memory(":memory:", background=False, config=OWN_VECTORS) as memory:
        yield memory


@pytest.mark.parametrize(("earlier", "laters", "ends"), [*cases(ENDS, True), *cases(LEAVES, False)])
def test_a_later_statement(store, earlier, laters, ends):
    def has_ended(later):
        person = store.person(uuid4().hex)
        first, _ = person.remember_many(
            [{"content": earlier, "at": "2024-01-10"}, {"content": later, "at": "2025-07-16T12:00"}]
        )
        return first.facts[0].id not in [fact.id for fact in person.facts()]

    assert [later for later in laters if has_ended(later) != ends] == []


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ("I moved from Initech to Hooli", {"Otley"}),
        ("I moved from Otley to Ilkley", {"Initech"}),
        ("I moved to a flat in Ilkley", {"Initech", "Ilkley"}),
        ("We relocated to Ilkley", {"Initech", "Ilkley"}),
        ("We moved to Kafka", {"Otley", "Initech"}),
        ("I work at home on Fridays", {"Otley", "Initech"}),
        ("I moved from Tromsø to Bodø", {"Initech", "Bodø"}),
        ("I moved from Payments to Growth at work", {"Otley", "Initech"}),
        ("I moved from Globex to Hooli", {"Otley", "Initech"}),
        ("I joined Hooli as an engineer", {"Otley", "Hooli"}),
        ("I've just joined Initrode Labs", {"Otley", "Initrode Labs"}),
        ("I joined Ana for lunch", {"Otley", "Initech"}),
        ("I joined Ana and Tom", {"Otley", "Initech"}),
        ("I joined Priya last week", {"Otley", "Initech"}),
        ("I joined the chess club", {"Otley", "Initech"}),
        ("I joined a gym", {"Otley", "Initech"}),
        ("I joined Twitter", {"Otley", "Initech"}),
        ("I moved from Otley to Leeds", {"Initech", "Leeds"}),
        ("I joined Ana", {"Otley", "Initech"}),
        ("I joined Ana yesterday", {"Otley", "Initech"}),
        ("I left the bar and joined Ana", {"Otley", "Initech"}),
        ("I joined Ana as a guest", {"Otley", "Initech"}),
        ("I switched to Firefox as default", {"Otley", "Initech"}),
    ],
)
def test_what_a_name_of_no_known_kind_displaces(store, later, left):
    person = store.person(uuid4().hex)
    person.remember("I live in Otley. I work at Initech.", at="2024-01-10")
    person.remember(later)
    held = [fact.claim for fact in person.facts() if fact.predicate in ("lives_in", "works_at")]
    assert {claim.object for claim in held if not claim.negated} == left


def test_a_company_is_based_and_does_not_live(store):
    assert store.remember("Acme is based in Oslo").facts[0].content == "Acme is based in Oslo"
