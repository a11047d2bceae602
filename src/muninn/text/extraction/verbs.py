"""The verb phrases that assert a fact, as a table, and the tree that finds them word by word.

In a phrase, "a/b" is either word and "like+" is every form of the verb. A leading "be", "would" or "have"
is not a word to find, but an auxiliary that must have come before.
"""

import re
from itertools import product
from typing import Literal, NamedTuple

from muninn.model.predicates import FactType

# What the words between a subject and its verb say. Plain ints, as `enum.Flag` costs a microsecond an operation.
BE, HAVE, WOULD, PAST, NOT, ENDED, USED_TO, BASE, PERFECT, RESET = (1 << bit for bit in range(10))
# Who a phrase can be said of.
SELF, WE, PERSON, THING, TOPIC, UNSAID, THEY = (1 << bit for bit in range(7))
_PEOPLE = SELF | PERSON
_ANYONE = _PEOPLE | WE
_NOTED = _PEOPLE | UNSAID

Reader = Literal[
    "action", "attribute", "belief", "change", "contact", "death", "departure", "diet", "doing", "dwelling",
    "ellipsis", "employer", "esteem", "habit", "identity", "keeping", "lapse", "leaving", "liked", "marriage",
    "matter", "mention", "name", "occupation", "opinion", "parting", "place", "possession", "post", "pronoun",
    "redress", "remedy", "request", "role", "setting", "shift", "spending", "state", "taste", "thing", "title",
    "tool", "verdict", "waning", "wish",
]  # fmt: skip


class Frame(NamedTuple):
    predicate: str
    says: str
    """How a fact's text words it. Empty for the statement's own words."""
    reader: Reader
    """What reads its object."""
    subjects: int
    deed: bool = False
    """It tells of something done, so it is dated, and means nothing when negated."""
    adds: int = 0
    type: FactType | None = None


def _deed(predicate: str, reader: Reader, subjects: int = _ANYONE | UNSAID, adds: int = 0) -> Frame:
    return Frame(predicate, "", reader, subjects, deed=True, adds=adds)


def _event(predicate: str, reader: Reader) -> Frame:
    return _deed(predicate, reader)._replace(type="event")


_AUXILIARIES = {
    "am/is/are/be/been/being/become/became/becoming/grown/grew/gotten": BE,
    "was/were": BE | PAST,
    "isn't/aren't/ain't/isnt/arent": BE | NOT,
    "wasn't/weren't": BE | PAST | NOT,
    "have/has": HAVE,
    "haven't/hasn't/havent/hasnt": HAVE | NOT,
    "had": HAVE | PAST,
    "do/does, tend/tends/try/tries to, a lot, kind/sort of, of course, can't help but": 0,
    "have come/grown/learned to, started/begun/began/starting/beginning/growing/learning/coming/came/grew to": RESET,
    "did": PAST,
    "don't/doesn't/dont/doesnt/not/never, can't/cannot/cant": NOT,
    "didn't/didnt": PAST | NOT,
    "would": WOULD,
    "not/isn't/aren't as, not/isn't/aren't quite as": NOT | BE,
    "no longer": ENDED,
    "used/use to, used to think/say i, thought i": ENDED | USED_TO,
    "once/previously/formerly": PAST | USED_TO,
    "stopped/quit, gave/given up": ENDED | BE,
    "started/began/begun, find/found/finding myself": BE,
}

_FRAMES = {
    Frame("likes", "likes", "taste", _NOTED): (
        "like+, fancy+, dig, be into, be getting into, be fond of, be keen on, be drawn to/towards/toward, be all"
        " about, be a/an fan/lover/admirer of, be of a fan of, be partial to, be gravitating to/towards/toward,"
        " gravitate+ to/towards/toward, be leaning towards/toward, have gotten into, have warmed to, have warmed up"
        " to, have taken a liking to, have developed a taste/love/liking/passion/fondness for, have developed an"
        " appreciation for, have discovered a love/passion for"
    ),
    Frame("likes", "likes", "taste", _PEOPLE): "have a soft spot for, has a soft spot for, been listening to",
    Frame("likes", "likes", "taste", _ANYONE): (
        "be big on, be a sucker for, have/has a thing/weakness for, come/came around/round to/on, rediscovered, be a/an"
        " fan, have/has/had/developed/developing a fascination/obsession with/for, have/has a/an interest in, have got"
        " a/an love/passion/fondness/appreciation/thing/weakness for, have got a soft spot for, developed a soft spot"
        " for, be bingeing/binging/binge-watching/devouring, be impressed by/with, be inspired/mesmerized/mesmerised"
        " by, be addicted to, got hooked on, cherish+, treasure+,"
        " developed/developing/discovered/found/gained a/an love/taste/liking/passion/fondness/appreciation for,"
        " developed/developing/taken/took a/an interest in, have a/an love/passion/fondness/appreciation for,"
        " lean/leans/leaned towards/toward, be reaching for, be falling for, be falling in love with, be warming to,"
        " be warming up to, be digging, be vibing with, be diving into, be intrigued/enchanted by, be attracted to, be"
        " enamored/enamoured with/of, be blown away by"
    ),
    Frame("prefers", "prefers", "taste", _PEOPLE): "have a preference for, developed a preference for",
    Frame("likes", "likes", "shift", THING): (
        "shifted/shifting/changed/moved/evolved/switched/turned/leans/leaning to/towards/toward/from,"
        " shifted/shifting/moved away from"
    ),
    Frame("likes", "likes", "shift", SELF): "shifted to/towards/toward/from, shifted away from",
    Frame("", "", "mention", SELF): (
        "had a change of heart about/on,"
        " changed my mind/opinion about/on, be reading/watching/exploring, discovered/tried, mentioned/said i"
        " liked/loved, mentioned liking/loving"
    ),
    Frame("likes", "likes", "pronoun", SELF, adds=ENDED): "be over",
    Frame("dislikes", "minds", "taste", _PEOPLE, adds=NOT): "don't/doesn't mind, no longer mind/minds",
    Frame(
        "dislikes", "minds", "liked", TOPIC, adds=NOT
    ): "doesn't/don't bother me, no longer bother/bothers me",
    Frame("dislikes", "hates", "taste", _PEOPLE, adds=PAST): "couldn't stand/bear",
    Frame(
        "dislikes", "dislikes", "taste", _PEOPLE
    ): "be turned off by, be annoyed/irritated by, shy/shies/shied away from",
    Frame("likes", "cares about", "esteem", _PEOPLE): "care+ about, value+",
    Frame("likes", "likes", "taste", SELF): "be hooked/obsessed, be enthusiastic about, seek/seeking out",
    Frame("likes", "listens to", "lapse", _PEOPLE): "listen+ to",
    Frame("likes", "reads", "lapse", _PEOPLE): "read/reads/reading",
    Frame("likes", "watches", "lapse", _PEOPLE): "watch/watches/watching",
    Frame(
        "likes", "is into", "lapse", SELF
    ): "be feeling, feel the same about, feel the same way about, connect+ with",
    Frame(
        "likes", "likes", "taste", SELF, adds=ENDED
    ): "lost my enthusiasm/passion/appetite for, be burned/burnt out on",
    Frame("likes", "", "verdict", SELF): "thought it was",
    Frame("likes", "finds", "belief", SELF): "think/thought",
    Frame("dislikes", "does not like", "taste", SELF): "be no fan of",
    Frame("likes", "", "verdict", TOPIC): "be, feel/feels/felt/seem/seems/got/gets",
    Frame("likes", "likes", "liked", TOPIC, adds=ENDED): "lost its/their appeal/charm",
    Frame("nickname", "goes by", "name", UNSAID): "call me, please call me",
    Frame("wants", "wants to", "request", UNSAID): "please cancel/refund/replace",
    Frame("likes", "loves", "taste", _NOTED): (
        "love+, adore+, be obsessed with, be crazy/mad/passionate about, be hooked on, be in love with, fell/fallen"
        " in love with, can't get enough of, can't stop listening to"
    ),
    Frame("likes", "enjoys", "taste", _NOTED): "enjoy+",
    Frame("likes", "admires", "esteem", _PEOPLE): "admire+, respect+, look+ up to",
    Frame("likes", "appreciates", "esteem", _PEOPLE): "appreciate+",
    Frame("likes", "is into", "pronoun", SELF): "be feeling",
    Frame("likes", "is interested in", "taste", _NOTED): "be interested in, be fascinated/captivated by/with",
    Frame("likes", "finds", "opinion", SELF): "find+",
    Frame("likes", "likes", "taste", _PEOPLE, adds=ENDED): (
        "lost/losing interest in, be done with, lost my taste/love for, lost my interest in, grown/grew out of,"
        " moved past, be stepping/steering/shifting away from,"
        " outgrew/outgrown, fell/fallen out of love with, moved on from, moved/moving/drifted/drifting away from,"
        " cooled on, be less into, be less interested in, be less keen on, be less and less interested in,"
        " have had enough of, had enough of"
    ),
    Frame("prefers", "prefers", "taste", _NOTED | WE): "prefer+, favour+, favor+, would prefer",
    Frame("dislikes", "dislikes", "taste", _NOTED): (
        "dislike+, be put off by, don't/doesn't/never care/cared for, be averse to, have/has/developed an aversion to,"
        " gone/went off, soured on, can't/couldn't get into, have/has/developed a dislike/distaste/hatred for/of,"
        " don't/never get/got/see/saw/understand/understood the appeal of, can't say i like/enjoy, struggle to"
        " enjoy/like, be disappointed by/with, be underwhelmed by"
    ),
    Frame(
        "dislikes", "hates", "taste", _NOTED
    ): "hate+, detest+, loathe+, despise+, can't/cannot/cant stand/bear",
    Frame(
        "dislikes", "avoids", "taste", _NOTED
    ): "avoid+, would avoid, be trying to avoid, steer+ clear of, stay+ away from",
    Frame("dislikes", "is tired of", "taste", _PEOPLE): (
        "be tired/sick/bored of, be fed up with, be bored with/by, grown/grew/got/gotten tired/sick/bored of"
    ),
    Frame("likes", "likes", "liked", TOPIC): (
        "be my thing/style/jam/scene, be my cup of tea, be for me, be to my taste/liking, appeal+ to me, resonate+"
        " with me, click+ with me, do+ it/much/anything for me, speak/speaks to me, excite+ me, captivate+ me,"
        " blew/blown/blows me away, won me over, be up my alley/street, be right up my alley/street, be on my bucket"
        " list, be at the top of my list, be at the top of my bucket list, hold/holds my interest,"
        " grown/grew/growing on me, interest+ me, fascinate+ me"
    ),
    Frame("likes", "is a fan of", "taste", _PEOPLE): (
        "be the biggest fan of, be big a fan of, fell/fallen for, can't stop reading/watching"
    ),
    Frame("dislikes", "has no taste for", "taste", _PEOPLE): (
        "have/has no/zero/little interest in, have/has a hard time enjoying, have/has a hard time getting into,"
        " can't seem to enjoy, can't seem to get into, never could get into"
    ),
    Frame("likes", "likes", "ellipsis", SELF, adds=ENDED): "don't anymore, don't any more, no longer do",
    Frame(
        "likes", "loves", "liked", TOPIC
    ): "be my passion, be one of my favourites/favorites, be a favourite/favorite of mine",
    Frame("dislikes", "dislikes", "liked", TOPIC): (
        "bore+ me, annoy+ me, irritate+ me, be my least favourite/favorite, drive/drives me crazy/mad/nuts, get/gets on"
        " my nerves, leave/leaves/left me cold, stress/stresses me out, put/puts me off"
    ),
    Frame("likes", "likes", "waning", THING, adds=ENDED): (
        "faded/waned/cooled/dwindled/diminished/fizzled, be fading/waning/gone/dwindling, worn/wore off"
    ),
    Frame("likes", "", "role", TOPIC): "be my/our, be one of my",
    Frame("eats", "eats", "thing", _ANYONE): "eat/eats/eating",
    Frame("drinks", "drinks", "thing", _ANYONE): "drink/drinks/drinking",
    Frame("lives_in", "lives in", "place", _ANYONE | UNSAID): (
        "live+ in, reside+ in, be settled in, live+ alone/together in, live+ and work/works/working in,"
        " be a resident of, be back living in, live+ near/outside"
    ),
    Frame("lives_in", "is based in", "place", _ANYONE | UNSAID): "be based/located in, be based out of",
    Frame("lives_in", "lives in", "dwelling", _ANYONE): "live+ with",
    Frame("lives_in", "moved to", "dwelling", _ANYONE, deed=True): "moved/relocated, moved into",
    _deed("lives_in", "place"): (
        "moved/relocated/emigrated/immigrated to, moved back/over/out/house/home/here/up/down/abroad to,"
        " moved across the country to, shifted to, settled"
        " in, settled down in, ended up moving/relocating to, made the move to"
    ),
    _deed("lives_in", "change"): "moved/relocated from",
    _deed("lives_in", "place", adds=ENDED): "moved out of, moved away from",
    _deed("", "departure", _ANYONE | UNSAID, ENDED): "left/quit/ditched/dropped, gave/given up",
    Frame("headquartered_in", "is headquartered in", "place", THING): "be headquartered in",
    _deed("", "habit", adds=ENDED): "gave/given up, quit, cut out",
    Frame("comes_from", "is from", "place", _PEOPLE): "be from, come/comes from",
    _deed("grew_up_in", "place"): "grew up in",
    Frame("born_in", "was born in", "place", _PEOPLE): "was born in",
    Frame("birthday", "was born on", "setting", _PEOPLE): "was born on",
    Frame(
        "works_at", "works at", "employer", _NOTED
    ): "work+ at/for, work+ full/part time at/for, be employed at/by, have/has a job at/with, teach/teaches at",
    _deed("works_at", "employer", _NOTED): (
        "joined, started at, moved/switched to,"
        " got/started/landed/took/accepted a job/position/role at/with, got/started/landed/took"
        " a/my new job/position/role at/with, got hired at/by, was/been hired at/by, changed/switched/moved"
        " jobs/employers/companies to, started work at/for, accepted a job offer from/at/with"
    ),
    Frame("works_at", "works at", "post", _PEOPLE): "be at/with, work+ in",
    _deed("works_at", "leaving", _PEOPLE, ENDED): (
        "quit/left/lost my/his/her job, resigned/retired, got/was/been laid off, got/was/been fired/sacked,"
        " got/was/been made redundant, got/was/been let go, left the company/firm, went/gone freelance"
    ),
    Frame(
        "works_at", "", "leaving", _PEOPLE, adds=ENDED
    ): "be unemployed/jobless/retired/self-employed, be between jobs, be out of work",
    Frame("volunteers_at", "volunteers at", "thing", _PEOPLE): "volunteer+ at/for/with",
    _deed("works_at", "employer", _NOTED, ENDED): (
        "left/quit/lost my/his/her job at, resigned/retired from, got/was laid off from/by, got/was fired from/by,"
        " got/was/been let go from/by"
    ),
    Frame("works_as", "works as", "occupation", _NOTED): "work+ as",
    _deed(
        "works_as", "occupation", _PEOPLE
    ): "got/was/been promoted to, got/started/landed a job as, retrained/qualified as",
    Frame("works_on", "works on", "title", _ANYONE): "work+ on",
    Frame("studies_at", "studies at", "employer", _PEOPLE): "study+ at",
    Frame("studies", "studies", "thing", _PEOPLE): "study+, major+ in",
    Frame("studies", "is learning", "tool", _PEOPLE): "be learning",
    Frame("speaks", "speaks", "tool", _NOTED): "speak/speaks, speak/speaks fluent, be fluent in",
    Frame("allergic_to", "is allergic to", "thing", _NOTED): "be allergic to, have/has an allergy to",
    Frame("uses", "uses", "tool", _ANYONE | THING): "use/uses/using, rely+ on, be built with/on",
    _deed("uses", "tool", _ANYONE | THING): "switched/migrated/upgraded/moved to, switched over/back to",
    _deed("uses", "change", _ANYONE | THING): "switched/migrated from",
    Frame("plays", "plays", "thing", _PEOPLE): "play/plays/playing",
    Frame("drives", "drives", "title", _PEOPLE): "drive/drives",
    Frame("has", "has", "possession", _ANYONE): "have/has, have got",
    Frame("has", "owns", "thing", _ANYONE): "own/owns",
    _deed("has", "possession"): "adopted, got",
    _deed("has", "thing", adds=ENDED): "sold/rehomed",
    Frame("spouse", "is married to", "name", _PEOPLE): "be married to",
    _deed("spouse", "name", _PEOPLE): "married, got married to",
    _deed("marital_status", "marriage", _ANYONE): "got/gotten married/engaged/divorced, divorced/separated",
    _deed("spouse", "name", _PEOPLE, ENDED): "divorced, got divorced from",
    Frame(
        "partner", "is dating", "name", _PEOPLE
    ): "be dating, be engaged to, be going out with, be in a relationship with",
    _deed("partner", "parting", _PEOPLE, ENDED): "broke/broken/split up with, dumped, ended things/it with",
    Frame("has", "", "death", THING | PERSON, deed=True, adds=ENDED): "died, passed away",
    Frame("diet", "follows the diet", "diet", _PEOPLE): "be on, follow+",
    Frame("diet", "follows the diet", "diet", _PEOPLE, deed=True): "switched to, started",
    Frame(
        "", "", "contact", SELF
    ): "have a phone/mobile/cell/email, have a number, be reachable at/on, can be reached at/on",
    Frame("", "", "contact", UNSAID): "reach/contact/text/email/call me at/on",
    Frame("manager", "reports to", "name", _PEOPLE): "report+ to",
    Frame("manages", "manages", "title", _PEOPLE): "manage/manages",
    Frame("leads", "leads", "title", _PEOPLE): "lead/leads",
    Frame("works_with", "works with", "name", _PEOPLE): "work/works with",
    Frame("name", "is called", "name", SELF): "be called",
    Frame("nickname", "goes by", "name", _PEOPLE): "go/goes by",
    Frame("wants", "wants", "wish", _ANYONE): "want/wants, would like/love, be hoping for, be asking for",
    Frame("wants", "needs", "wish", _ANYONE): "need/needs",
    Frame("wants", "is looking for", "wish", _ANYONE): "be looking for",
    Frame("wants", "wants to", "action", _ANYONE): (
        "want/wants to, wanna, would like/love to, hope/hopes to, be hoping/looking to, have wanted to"
    ),
    Frame("wants", "needs to", "action", _ANYONE): "need/needs to, have/has to",
    Frame("plans", "plans to", "action", _ANYONE): (
        "plan/plans to, be planning/going/about/aiming to, be gonna, intend/intends/aim/aims to, decided to"
    ),
    Frame("plans", "is planning", "wish", _ANYONE): "be planning",
    Frame("plans", "plans to move to", "place", _ANYONE): "be moving/relocating to, will move/relocate to",
    Frame("wants", "wants", "remedy", _ANYONE): "request+, demand+, expect+, be waiting for/on, insist+ on",
    _deed("wants", "matter"): "requested, asked for",
    _deed("wants", "remedy", _ANYONE, ENDED): "withdrew/withdrawn/withdraw/dropped",
    Frame("accepted", "is content with", "remedy", _ANYONE): "be happy/fine/ok/okay/satisfied with",
    Frame("received", "", "redress", SELF | WE, deed=True): "was/were/got/been refunded/reimbursed for/on",
    Frame("issue", "", "state", THING): (
        "be broken/damaged/defective/faulty/late/delayed/missing/down/stuck/leaking/failing/crashing/overdue/locked,"
        " be blocked/frozen/cracked/declined/rejected/suspended/incorrect/stolen/unresponsive/overheating, be not"
        " working/loading/responding/charging/syncing, isn't/aren't working/loading/responding/charging,"
        " doesn't/don't/won't work/load/start/open/connect/charge/sync/boot, won't/doesn't turn on, does/do/will not"
        " work/load/start/open/connect/charge/sync/boot, stopped working/responding/charging, keeps/keep"
        " crashing/freezing/failing/dropping/disconnecting/restarting, broke/crashed/crashes/failed, arrived/came"
        " broken/damaged/late/cracked, hasn't/haven't/never arrived, has/have not arrived, didn't arrive, did not"
        " arrive"
    ),
    Frame("issue", "", "matter", SELF | WE): (
        "have/having a/an problem/issue with, have/having problems/issues/trouble with, be having trouble,"
        " can't/cannot access/open, can't/cannot log/sign in/into, can't/cannot log/sign in to, can't/cannot connect"
        " to, be unable to access, be locked out of, haven't/never received, have not received, didn't receive,"
        " was/got/been overcharged/double-charged for/on, was/got/been charged twice for/on"
    ),
    Frame("resolved", "", "state", THING): (
        "be fixed/resolved/solved/repaired/sorted/refunded/replaced/restored, got fixed/resolved/repaired, be working"
        " again/now/fine, works/work again/now/fine, be back up/online"
    ),
    Frame(
        "received", "", "state", THING
    ): "arrived, be delivered/processed/issued, came/come through, showed/shown/turned up",
    Frame("cancelled", "", "state", THING): "be cancelled/canceled, got cancelled/canceled, be called off",
    _deed("resolved", "matter"): "fixed/resolved/solved/repaired",
    _deed("accepted", "matter"): "accepted, agreed to, settled for",
    _deed("accepted", "remedy", _ANYONE): "take/took/taken/accept/chose/chosen, opted/went for, go/went with",
    _deed("received", "matter"): "received, got, was given",
    _deed(
        "received", "redress", THEY
    ): "refunded/replaced, sent/gave/given/issued me/us, sent/issued/processed",
    _deed("resolved", "keeping", _ANYONE): "decided to keep",
    _deed("cancelled", "matter"): "cancelled/canceled, called off",
    _deed("returned", "matter"): "returned, sent back",
    _deed("bought", "thing"): "bought/purchased",
    _deed("ordered", "thing"): "ordered",
    _deed("booked", "thing"): "booked/reserved",
    _deed("finished", "thing"): "finished/completed",
    _deed(
        "visited", "title"
    ): "visited, went/travelled/traveled/flew to, was/were in, have been to, got back from",
    _deed("attended", "thing"): "attended, went to, took part in, participated in",
    _deed("met", "name"): "met, met with, met up with",
    _deed("watched", "title"): "watched/rewatched/saw",
    _deed("read", "title", _ANYONE): "read/reread, finished reading",
    _event("listened_to", "title"): "listened to, was listening to",
    _event("spent", "spending"): "spent/paid",
    _event("covered", "spending"): "walked/ran/cycled/swam/hiked",
    _event("won", "thing"): "won",
    _event("passed", "thing"): "passed",
    _event("joined", "thing"): "joined, signed up for, enrolled in",
    _event("started", "thing"): "started/launched/founded/opened, took/taken up",
    _event("graduated_from", "employer"): "graduated from",
    _event("chose", "title"): "chose/chosen/picked, decided/settled on",
    _deed("", "setting", SELF | WE): "changed/updated/moved/pushed/postponed/rescheduled my/our/the",
    Frame("", "", "setting", UNSAID): "change/update my, please change/update my",
    Frame("", "", "attribute", THING): (
        "be, be called/named, changed/moved to, be changed/moved/pushed/postponed/rescheduled/extended/raised/set to,"
        " be pushed back to, be scheduled/set for, got moved/pushed/postponed/rescheduled to"
    ),
    Frame("", "", "identity", _PEOPLE): "be, turned, went/gone",
}


DOING = _event("event", "doing")
"""Any other verb in the past, if the clause says when."""


class Ending(NamedTuple):
    """What the words that lead to a node can mean."""

    needs: int
    forbids: int
    adds: int
    frame: Frame | None
    """None for an auxiliary, after which the search starts again."""


class Node(NamedTuple):
    children: dict[str, "Node"]
    endings: list[Ending]


_IRREGULAR = {"find": ("finds", "finding", "found"), "do": ("does", "doing", "did")}
_DOUBLED = {"prefer": "preferr"}
_LEADS = {"be": BE, "would": WOULD, "have": HAVE}
_PARTICIPLE = re.compile("got|been|gotten|come|taken|[a-z]+ed")


def _forms(word: str, frame: Frame | None) -> list[tuple[str, Ending]]:
    """Each spelling of a phrase's first word, with what it asks of the auxiliaries and what it adds to them."""
    if word.endswith("+"):
        base = word[:-1]
        stem = _DOUBLED.get(base, base.removesuffix("e"))
        soft = base.endswith("y") and base[-2] not in "aeiou"
        regular = (
            (f"{base[:-1]}ies", f"{base}ing", f"{base[:-1]}ied")
            if soft
            else (f"{base}s", f"{stem}ing", f"{stem}ed")
        )
        third, gerund, past = _IRREGULAR.get(base, regular)
        return [
            (base, Ending(0, BE | HAVE | WOULD, BASE, frame)),
            (third, Ending(0, BE | HAVE | WOULD, 0, frame)),
            (gerund, Ending(BE, WOULD, 0, frame)),
            (past, Ending(0, BE | HAVE | WOULD, PAST, frame)),
            (past, Ending(HAVE, BE | WOULD, PERFECT, frame)),
        ]
    if word.endswith("ing"):
        return [(word, Ending(BE, WOULD, 0, frame))]
    return [(word, Ending(0, BE | WOULD, 0, frame))]


def _plant(root: Node, phrase: str, frame: Frame | None, adds: int) -> None:
    choices = [word.split("/") for word in phrase.split()]
    lead = phrase.split()[0]
    is_lead = lead in _LEADS and (
        lead != "have" or (len(choices) > 1 and bool(_PARTICIPLE.fullmatch(choices[1][0])))
    )
    for words in product(*choices[is_lead and (frame is not None or len(choices) > 1) :]):
        if len(words) < len(choices):
            others = (BE | WOULD) & ~_LEADS[lead]
            spellings = [(words, Ending(_LEADS[lead], others, 0, frame))]
        elif frame is None:
            spellings = [(words, Ending(0, BE if words[0] in ("used", "use") else 0, 0, None))]
        else:
            spellings = [((first, *words[1:]), ending) for first, ending in _forms(words[0], frame)]
        for path, ending in spellings:
            node = root
            for word in path:
                node = node.children.setdefault(word, Node({}, []))
            node.endings.append(ending._replace(adds=ending.adds | adds))


def _tree() -> Node:
    root = Node({}, [])
    for phrases, adds in _AUXILIARIES.items():
        for phrase in phrases.split(", "):
            _plant(root, phrase, None, adds)
    for frame, phrases in _FRAMES.items():
        for phrase in phrases.split(", "):
            _plant(root, phrase, frame, frame.adds)
    return root


VERBS = _tree()
