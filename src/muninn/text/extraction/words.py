"""The word lists that the rules consult. All are lower case."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PUNCTUATION = _set(", ; : ( ) .")
ARTICLES = _set("a an the")
POSSESSIVES = _set("my our his her their its your")
PREPOSITIONS = _set(
    "about across after against around at before by during for from in into near of on through to under with within"
    " without"
)
SUBJECT_PRONOUNS = _set(
    "i i'm i've i'd i'll im ive we we're we've we'd we'll he he's she she's they they're they've it's that's there's"
    " you you're you've you'd you'll let's"
)
AUXILIARIES = _set(
    "am is are was were has have had do does did will would can could should may might must isn't aren't wasn't"
    " weren't hasn't haven't don't doesn't didn't won't can't cannot couldn't wouldn't seems feels makes sounds"
)
ADVERBS = _set(
    "really actually just also still now currently recently lately finally always absolutely totally definitely"
    " honestly truly quite very so much more way pretty super big huge massive completely especially particularly"
    " genuinely simply generally usually mostly mainly often already even personally strongly deeply officially"
    " successfully kinda basically literally seriously thoroughly increasingly severely highly terribly incredibly"
    " extremely initially gradually slowly suddenly originally only all both since then typically normally regularly"
    " fully urgently lifelong total avid great real that too overly nowadays somewhat rather"
)
"""They may stand anywhere between a subject and its object without changing what is asserted."""
CONJUNCTIONS = _set("and but so because since though although yet plus &")
OPENERS = _set(
    "oh well yes yeah yep no nope ok okay hi hey hello thanks sorry btw fyi anyway actually honestly now also"
    " nowadays lately recently currently personally unfortunately luckily sadly finally today yesterday tonight days"
    " then however while whereas meanwhile please i lol haha wow"
)
"""A statement may follow one of these with no comma."""
FACTIVES = _set(
    "realized realised realizing realising noticing finding decided realize realise remembered remember noticed found"
    " find discovered learned know note admit confess mention forget why"
)
"""What follows is taken to be true: "I just realised I hate jazz"."""

SUPPOSING = _set(
    "if unless whether suppose supposing imagine imagining pretend pretending assume assuming hypothetically maybe"
    " perhaps probably possibly apparently supposedly allegedly reportedly presumably ideally wish dreamt dreamed"
    " roleplay role-play translate rewrite rephrase proofread paraphrase someday"
)
REPORTING = _set("say says said saying tells told claims claimed wrote writes heard reads insists according")
OPINING = _set("think thinks thought believe believes guess doubt hope hoping wonder reckon sure true")
FICTIONS = _set("dream dreams story game novel play scenario scene script roleplay theory world film movie")
JOKING = _set("kidding joking jk sarcasm /s")
LABELS = _set(
    "note update fyi btw ps correction reminder fact news edit also remember important user customer me"
)
"""The single words before a colon that don't name another speaker."""
QUESTION_WORDS = _set(
    "what what's how how's why where when which who whose can could do does did is are am was were will would should"
    " shall have has any anything don't doesn't didn't isn't aren't"
)
DOUBTS = _set("if unless or maybe perhaps probably possibly provided assuming supposedly apparently not")
"""One of these straight after an object takes the statement back."""
AFTERTHOUGHTS = _set("think guess suppose believe mean wait said says right correct hope wish")

PHRASE_ENDS = (
    PUNCTUATION
    | AUXILIARIES
    | SUBJECT_PRONOUNS
    | (DOUBTS - {"not"})
    | CONJUNCTIONS
    | _set(
        "not nor which whose where while whereas when whenever until till then than instead rather over now anymore"
        " lately recently nowadays currently again too either anyway also already yet very much more lol haha tbh"
        " please thanks honestly actually really just still finally today tonight yesterday tomorrow earlier soon"
        " altogether completely entirely though btw especially like such as that who how why what ago even"
        " definitely absolutely always never despite including except due asap immediately daily"
    )
)
PHRASE_END_PAIRS = frozenset(
    (first, second)
    for first, seconds in {
        "these": "days",
        "right": "now away",
        "a": "lot bit ton little while",
        "at": "all first",
        "after": "all",
        "any": "more longer",
        "for": "now years ages good sure me",
        "in": "general particular",
        "the": "most best",
        "all": "the",
        "every": "day morning night week weekend year",
        "from": "now",
        "of": "course",
    }.items()
    for second in seconds.split()
)
VAGUE = _set(
    "it this that these those them you your yours you're yourself him me us one ones something anything everything"
    " nothing someone anyone everyone there here how what when where why whatever both all each other others some any"
    " such either same no none itself myself"
)
"""An object that starts with one of these means nothing outside its conversation."""
POINTING = _set(
    "it this that these those them you your yours yourself him there here something anything everything one"
)
NOT_NAMES = (
    VAGUE
    | AUXILIARIES
    | PREPOSITIONS
    | ADVERBS
    | OPENERS
    | CONJUNCTIONS
    | SUBJECT_PRONOUNS
    | QUESTION_WORDS
    | PUNCTUATION
    | _set(
        "nobody everybody somebody anybody people many most few every another neither life time nature history"
        " society mine ours speaking thank not never sometimes as while once until like let good nice glad cool"
        " dear god whoever than or but here's"
    )
)
WORKS = _set(
    "experience trip visit story sound book books novel novels movie movies film films music songs album work writing"
    " stuff acting roles voice stories style performances show series genre place band game"
)
"""After "her" or "that", these stand for whatever was last mentioned."""
ROLES = _set(
    "movie film book novel album song show series game author director actor actress singer band artist"
)
"""Words that introduce a name: "the film Alien"."""
REMARKS = _set(
    "idea ideas way sound thought fact point points feeling analogy example examples explanation answer question"
    " questions suggestion suggestions approach concept perspective advice help insight insights conversation"
    " discussion chat topic response clarification breakdown summary look option plan tip tips support thing things"
    " comparison metaphor distinction information info details moment time break chance hand"
)
"""Nouns by which people react to a conversation, not to the world."""
SETTINGS = _set(
    "beach sea ocean mountains outdoors countryside city gym theatre theater cinema opera ballet cold heat rain snow"
    " sun summer winter spring autumn fall piano guitar violin drums blues forest desert arts"
)
"""Nouns whose "the" points at nothing in the conversation."""
KINDS = _set("climate genre region era")
"""Nor does theirs, if they are described: "the tropical climate"."""
SPEECH_VERBS = _set(
    "know ask say see hear understand think check talk chat be tell share make clarify confirm mention add thank keep"
    " let discuss consider figure remember look explore head run leave go get do give try have take help admit point"
    " believe wrap sign log ensure dive delve show note feel stay wait process digest reflect come end jump step dash"
    " focus start continue put bring find use learn work"
)
"""After "I want to", these run the conversation, unless their object is specific."""
NEVER_SPECIFIC = _set(
    "know ask say hear understand think tell thank clarify confirm mention admit believe ensure"
)
_PAIRS = _set(
    "rock/roll cause/effect fish/chips mac/cheese macaroni/cheese salt/vinegar drum/bass rhythm/blues black/white"
    " gin/tonic arts/crafts track/field bed/breakfast butter/jelly pride/prejudice war/peace crime/punishment"
    " dungeons/dragons romeo/juliet sense/sensibility simon/garfunkel research/development trinidad/tobago"
)
FIXED_PAIRS = frozenset(tuple(pair.split("/")) for pair in _PAIRS)
ADJECTIVES = _set(
    "hot cold warm dry wet short long clear concise simple quiet loud dark light sweet sour spicy fast slow small big"
    " large clean old new good rich deep direct brief friendly modern fresh calm bright fun quick soft sunny"
)

_KIN = "sister brother son daughter wife husband partner spouse girlfriend boyfriend fiance fiancee fiancé fiancée"
FORMAL = {
    "mom": "mother",
    "mum": "mother",
    "dad": "father",
    "grandma": "grandmother",
    "grandpa": "grandfather",
}
"""One relative is one subject, by whichever word."""
LOVERS = _set("partner girlfriend boyfriend fiance fiancee fiancé fiancée gf bf")
ONE_OF_A_KIND = _set(
    f"{_KIN} mother mom mum father dad parents family grandmother grandma grandfather grandpa boss manager"
    " supervisor doctor dentist landlord therapist roommate flatmate kids children dog cat puppy kitten"
)
RELATIONS = ONE_OF_A_KIND | _set(
    "friend colleague coworker cousin aunt uncle niece nephew neighbour neighbor client teammate teacher mentor kid"
    " child baby student assistant"
)
PETS = _set("dog cat puppy kitten pup rabbit hamster parrot horse turtle snake fish bird")
POSSESSIONS = PETS | _set(
    "pet kid child children son daughter"
    " baby twin sister brother sibling wife husband girlfriend boyfriend car bike motorcycle truck boat house flat"
    " apartment garden laptop phone iphone ipad macbook degree phd mba subscription membership licence"
    " license retriever labrador diabetes"
    " asthma adhd dyslexia arthritis epilepsy migraine insomnia anxiety hypertension disease allergy intolerance"
    " appointment interview exam deadline budget"
)
OCCUPATIONS = _set(
    "engineer developer programmer designer manager director analyst scientist researcher professor teacher lecturer"
    " tutor nurse doctor physician surgeon dentist pharmacist vet veterinarian therapist counselor counsellor"
    " psychologist lawyer attorney paralegal judge accountant auditor banker consultant architect writer editor"
    " journalist photographer illustrator producer chef baker barista waiter waitress bartender cashier driver pilot"
    " mechanic electrician plumber carpenter farmer firefighter officer paramedic librarian translator recruiter"
    " marketer salesperson administrator assistant technician specialist coordinator founder cofounder co-founder ceo"
    " cto cfo coo vp intern freelancer contractor agent worker midwife economist biologist chemist physicist"
    " statistician receptionist realtor lead executive strategist copywriter dev pm swe"
)
IDENTITIES = _set(
    "student mother mom mum father dad parent grandmother grandfather veteran runner cyclist swimmer musician artist"
    " singer gamer diabetic coeliac celiac retired pregnant left-handed colorblind colourblind deaf blind dyslexic"
    " autistic asthmatic intolerant smoker non-smoker teetotal sober muslim christian jewish hindu buddhist atheist"
    " catholic owl"
)
DIETS = _set("vegetarian vegan pescatarian pescetarian flexitarian omnivore")
MARITAL = _set("married single divorced engaged widowed separated")
LANGUAGES = _set(
    "english spanish french german italian portuguese dutch russian polish swedish turkish arabic hebrew hindi urdu"
    " bengali tamil mandarin cantonese chinese japanese korean thai vietnamese greek"
)
NATIONALITIES = LANGUAGES | _set(
    "american british canadian indian irish australian mexican brazilian scottish welsh swiss austrian belgian danish"
    " norwegian finnish czech hungarian romanian ukrainian serbian croatian kenyan nigerian ghanaian egyptian moroccan"
    " pakistani bangladeshi filipino indonesian malaysian iranian israeli lebanese colombian chilean peruvian cuban"
    " argentinian jamaican asian african european latino latina"
)
TOOLS = _set(
    "python java javascript typescript rust go ruby postgres postgresql mysql sqlite mongodb redis aws azure gcp"
    " kubernetes docker linux windows macos mac ubuntu android ios iphone react vue angular django flask figma sketch"
    " slack teams zoom notion jira github gitlab vim neovim emacs vscode chrome firefox safari gmail outlook excel"
    " spotify netflix twitter instagram tiktok discord reddit whatsapp telegram signal linkedin"
    " vercel netlify heroku cloudflare supabase firebase snowflake databricks bigquery terraform kotlin swift svelte"
    " obsidian evernote todoist trello asana linear confluence airtable hubspot shopify wordpress squarespace substack"
    " quickbooks xero dropbox bitwarden photoshop lightroom canva facebook threads bluesky mastodon youtube twitch"
    " fedora debian claude gemini tinder bumble hinge strava duolingo goodreads peloton audible chatgpt"
)
"""One can move to these, or join them, and keep one's home and job."""
MONTHS = _set("january february march april may june july august september october november december")
CALENDAR = MONTHS | _set("monday tuesday wednesday thursday friday saturday sunday")
NOT_PLACES = CALENDAR | _set(
    "home work night town fear hope denial peace poverty bed school college university general progress person"
    " production staging prod time times weekends hr it sales marketing tech finance free fun plan step phase room"
    " floor desk seat table chapter page section stage gate version tier premium pro basic tears pain love trouble"
    " building charge shock doubt hospital meetings least first last next scale early late smoking drinking"
    " level team"
)
DEPARTMENTS = _set("management engineering marketing sales operations design support research development")
EMPLOYERS = _set(
    "google microsoft apple amazon meta ibm intel nvidia oracle salesforce adobe cisco sap siemens bosch tesla uber"
    " airbnb stripe openai anthropic deloitte accenture mckinsey pwc kpmg infosys wipro tcs samsung boeing airbus"
)
"""To be at one of these now, or to move to it, is to work there."""
EMPLOYMENT = _set(
    "job jobs employer employers career role position hired resigned quit left company startup firm"
    " inc corp ltd llc gmbh plc"
)
"""One of these in a sentence shows that what was joined or left is an employer."""
WORKING = _set(
    "work team teams squad department division project tool tools app platform provider vendor plan"
)
VISITORS = _set("guest member volunteer visitor user customer subscriber student")
FIRST_NAMES = _set(
    "aaron adam ahmed aisha alan alex ali alice amanda amir amit amy ana andrea andrew andy angela ann anna anne"
    " anthony arjun asha barbara ben beth bill bob brian carl carlos carol charles charlie chen chloe chris claire"
    " clara dan dana daniel dave david diana diego ed elena eli elizabeth ella emily emma eric erik eva eve fatima"
    " frank fred gary george grace greg hannah hans harry hassan helen henry ian ines isabel ivan jack jacob jake"
    " james jamie jan jane jason jeff jen jennifer jenny jess jessica jim jo joe john jon jorge jose josé joseph josh"
    " juan julia julie karen kate katie ken kevin kim lars laura lauren lee lena leo liam lily linda lisa liz luca"
    " lucas lucy luis luke marco maria maría marie mark marta martin mary matt matthew max maya megan mei mia michael"
    " michelle mike mohammed muhammad nadia nancy neha nick nina noah nora olga oliver olivia omar oscar pablo pat"
    " patrick paul pedro pete peter phil pierre priya rachel rahul raj ravi rebecca richard rick rob robert rosa ruth"
    " ryan sam sandra sara sarah scott sean simon sofia sophia sophie stephen steve sue susan thomas tim tina tom"
    " tony victor wei will william yuki yusuf zara zoe dr mr mrs ms"
)
"""Common ones, and the titles that stand for one. To join one of these is to keep them company."""
CLUBS = _set(
    "club gym group team class call meeting channel church choir band party society league program association union"
    " community fitness crossfit puregym ymca toastmasters mensa rotary scouts costco prime plus premium meet watchers"
    " anonymous library amnesty greenpeace labour democrats republicans"
)

NAMED_ATTRIBUTES = _set(
    "name surname nickname username handle email e-mail address phone number mobile cell birthday birthdate birth"
    " anniversary age size height weight timezone zone zip postcode code id budget deadline date salary rent limit"
    " target price rate version port url website hometown employer company car bank airline ceo owner lead city"
    " country location headquarters capital launch release flight meeting appointment interview exam wedding"
)
"""Attributes whose value holds a name or a number."""
WORDY_ATTRIBUTES = _set(
    "job title role occupation profession pronouns language major type diet status plan name"
)
PLURAL_ATTRIBUTES = _set("hobby hobbies passion passions interests")
OCCASIONS = _set("flight meeting appointment interview exam")
"""There are many of each, so only one with a qualifier, such as "my dentist appointment", has a single time."""
MILESTONES = OCCASIONS | _set("launch release wedding")
PURPOSES = SPEECH_VERBS | _set(
    "save avoid maintain reduce improve prevent support protect minimize minimise boost"
)
NUMBERED = _set(
    "order ticket invoice booking reservation case claim room flight account shipment parcel bug issue"
)
PRAISE = _set(
    "fascinating captivating amazing wonderful enjoyable relaxing delicious brilliant appealing engaging beautiful"
    " fantastic incredible compelling exciting calming soothing fun gripping breathtaking stunning superb excellent"
    " intriguing inspiring awesome mind-blowing unforgettable phenomenal magical outstanding"
)
BLAME = _set(
    "boring dull annoying tedious depressing disgusting awful terrible overrated unappealing unbearable irritating"
    " repetitive bland disappointing dreadful horrible underwhelming gross exhausting tiresome grating"
)
FAVOURITE = _set("favourite favorite favourites favorites fave fav go-to")
EMPHASES = _set("new absolute all-time current very personal")
FORMER = _set("old previous former")
CURRENT = EMPHASES | _set("main primary own")
ATTRIBUTE_WORDS = (
    NAMED_ATTRIBUTES
    | WORDY_ATTRIBUTES
    | PLURAL_ATTRIBUTES
    | RELATIONS
    | FAVOURITE
    | _set("preferred goal aim")
)
NOT_ATTRIBUTES = _set("password passcode pin secret one part bit only other same best worst real wrong right")
VALUE_LEADS = _set("on at about around definitely now currently still actually")
JUDGEMENTS = _set(
    "good great bad fine ok okay terrible awful nice hard easy wrong right tough better worse busy sorry happy glad"
    " sad sure back done here ready long short weird common different important lousy poor decent fun slow fast nervous"
    " careful confident designated lazy hopeless amateur aspiring keen hungry angry sick home new free late team"
)
THE_USER = _set("user customer client caller")
MUSING = _set("hearing learning thinking talking chatting discussing seeing knowing having being getting how")
"""Liking these is a remark on the conversation, unless the object is specific."""
ABSTRACTIONS = _set(
    "work tasks task day life minute second bit lot balance difference understanding overview sense reason solution"
    " future world best most things ways list little quick code"
)
PARTICLES = _set("up out off down back away over along well fine hard late early")
WHOLE_ACTIONS = _set("cancel retire resign unsubscribe upgrade downgrade renew adopt emigrate")
DELIVERIES = _set("order package parcel delivery shipment payment invoice booking subscription flight item")
DWELLINGS = _set(
    "flat apartment house studio condo town village suburb city cottage neighbourhood neighborhood"
)
DISTRICTS = _set("downtown central northern southern eastern western north south east west rural sunny")
WORKPLACES = _set(
    "company startup bank hospital school university firm agency restaurant cafe shop store factory clinic library"
    " nonprofit charity lab hotel bakery museum"
)
DRINKS = _set("coffee tea alcohol beer wine soda caffeine milk")
FOODS = _set("meat sugar dairy gluten carbs fish bread chocolate sweets pork beef cheese eggs food seafood")
PLURAL_KIN = _set("parents kids children")
STAGING = _set(
    "imagine pretend suppose roleplay role-play hypothetically translate rewrite rephrase proofread paraphrase"
)
"""A sentence that opens with one of these sets the scene for the rest of its message."""
INFIXES = ADVERBS | _set(
    "new newfound deep strong whole serious such remotely full-time part-time growing keen genuine renewed particular"
)
"""They may stand inside a verb phrase, as in "developed a newfound taste for"."""
CLEFTS = ROLES | _set(
    "what thing place genre composer writer musician city dish topic region subject something"
)
"""They open "a band I love is Muse"."""
PREAMBLES = frozenset(
    tuple(pair.split("/"))
    for pair in _set(
        "turns/out to/say must/say i'd/say now/that the/way be/honest be/fair in/fact the/record of/course"
    )
)
"""The last two words of what may lead into a statement with no comma."""
PAST_FORMS = _set(
    "took made ran went had gave built wrote drew sang flew drove rode swam taught threw caught lost broke sent began"
    " did ate spoke held hurt"
)
NOT_DEEDS = _set(
    "wanted needed hoped wished dreamed imagined pretended planned intended expected considered wondered guessed"
    " assumed believed supposed seemed realized realised noticed remembered mentioned asked used tried liked loved"
    " hated enjoyed lived worked joked lied claimed promised decided"
)
"""Past verbs that tell of no deed, or that other rules have weighed."""
PASTIMES = _set(
    "tennis golf football soccer basketball chess piano guitar violin drums poker squash rugby cricket"
)
NAMED_DIETS = DIETS | _set(
    "keto ketogenic paleo carnivore mediterranean plant-based gluten-free low-carb halal kosher"
)
FONDNESS = _set("interest love passion enthusiasm taste fascination obsession appreciation liking fondness")
TASTE_NOUNS = _set("taste tastes preference preferences interest interests")
LATELY = _set("now lately recently nowadays days")
WARMTH = PRAISE | _set(
    "interesting insightful charming rewarding refreshing appreciation appreciating great love loving"
    " loved like liking enjoy enjoying appreciate adore fan hooked obsessed favourite favorite"
)
COLDNESS = BLAME | _set(
    "pretentious formulaic overhyped stale dated shallow uncomfortable unpleasant miserable crowded hate dislike"
    " disliking stressful frustrating draining overwhelming tiring off-putting uninspiring predictable"
)
NEGATIONS = _set("not never no don't doesn't didn't can't isn't aren't less still anymore might maybe")
WRITINGS = _set(
    "sentence paragraph text message email letter essay post review bio draft poem article transcript thread"
)
SHORT_WHILES = _set(
    "day days night nights week weeks weekend morning afternoon evening today tonight summer winter holidays holiday"
    " month christmas easter vacation conference trip meeting lunch dinner early"
)
"""Who is somewhere for one of these, or leaves it, has changed neither home nor job."""
SIDELINES = _set("weekends evenings side part-time saturdays sundays")
