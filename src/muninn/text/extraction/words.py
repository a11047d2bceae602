"""The word lists that the rules consult. All are lower case. Relatives are in `muninn.text.kinship`."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Grammar

PUNCTUATION = _set(", ; : ( )")
ARTICLES = _set("a an the")
POSSESSIVES = _set("my our his her their its your")
PREPOSITIONS = _set(
    "about across after against around at before by during for from in into near of on through to under with within"
    " without"
)
PRONOUNS = _set("i we he she they it you there")
AUXILIARIES = _set(
    "am is are was were has have had do does did will would can could should may might must seems feels makes sounds"
)
ADVERBS = _set(
    "really actually just also still now currently recently lately finally always absolutely totally definitely"
    " honestly truly quite very so much more way pretty super big huge massive completely especially particularly"
    " genuinely simply generally usually mostly often already even personally strongly deeply officially seriously"
    " thoroughly increasingly severely highly incredibly extremely initially only both normally real that too"
    " new newfound strong remotely full-time"
)
"""They may stand anywhere between a subject and its object without changing what is asserted."""
CONJUNCTIONS = _set("and but so because since though although yet plus &")
OPENERS = _set(
    "oh well yes yeah yep no ok okay hi hey hello thanks sorry btw fyi anyway actually honestly now also nowadays"
    " lately recently currently personally unfortunately sadly finally today yesterday then however please"
)
FACTIVES = _set("realized realised remembered remember noticed found know admit why much out now honest")
"""What follows one of these is taken to be true: "I just realised I hate jazz"."""
PHRASE_ENDS = (
    PUNCTUATION
    | AUXILIARIES
    | CONJUNCTIONS
    | PRONOUNS - {"it", "you", "there"}
    | _set(
        "or not nor which whose where while whereas when whenever until till then than instead rather over now anymore"
        " lately recently nowadays currently again too either anyway also already yet very much more tbh please thanks"
        " honestly actually really just still finally today tonight yesterday tomorrow earlier soon altogether"
        " completely btw especially like such as that who how why what ago even definitely absolutely always never"
        " despite including except asap daily these every"
    )
)
POINTING = _set(
    "it this that these those them you your yours yourself him me us there here something anything everything one"
)
"""An object that holds one of these means nothing outside its conversation."""
VAGUE = POINTING | _set(
    "ones nothing someone anyone everyone how what when where why whatever both all each other others some any such"
    " either same no none itself myself his her their its"
)
NOT_NAMES = (
    VAGUE
    | PHRASE_ENDS
    | PREPOSITIONS
    | ADVERBS
    | OPENERS
    | ARTICLES
    | POSSESSIVES
    | _set("nobody everybody somebody people many most another life time nature history sometimes god who")
)
PAST_FORMS = _set("left quit got read went took bought sold broke gave flew")
NAME_LINKS = _set("of the de del la da do am upon van von &")
CALENDAR = _set(
    "january february march april may june july august september october november december monday tuesday wednesday"
    " thursday friday saturday sunday christmas easter"
)

# Time

SHORT_WHILES = _set(
    "day days night nights week weeks weekend weekends morning afternoon evening evenings today tonight summer summers"
    " winter holidays holiday month christmas easter vacation conference trip meeting lunch dinner early side part-time"
    " mondays tuesdays wednesdays thursdays fridays saturdays sundays weekdays temporarily"
)
"""Someone who is somewhere for one of these has changed neither home nor job."""
LONG_AGO = _set("when child kid teenager student once first originally before college school university")
"""An undated change with one of these is part of a life story, and says nothing of the present."""

# Tastes and wishes

WORKS = _set(
    "book books novel novels movie movies film films music songs album work writing stuff acting roles voice stories"
    " style performances show series genre place band"
)
"""After "her" or "that", these stand for whatever was last mentioned."""
ROLES = _set("movie film book novel album song show series author director actor actress singer band artist")
"""Words that introduce a name: "the film Alien"."""
REMARKS = _set(
    "idea ideas way sound thought fact point points feeling analogy example examples explanation answer question"
    " questions suggestion suggestions approach concept perspective advice help insight insights conversation"
    " discussion chat topic response clarification breakdown summary look option plan tip tips support thing things"
    " comparison information info details moment time break chance hand work task tasks day life minute second bit lot"
    " balance understanding overview sense reason solution ways list code"
)
"""Nouns by which people react to a conversation, not to the world."""
ADJECTIVES = _set(
    "hot cold warm dry wet short long clear concise simple quiet dark light sweet spicy small big clean"
)
PAIRS = (
    "fish and chips",
    "rock and roll",
    "mac and cheese",
    "drum and bass",
    "cause and effect",
    "black and white",
)
KINDS = _set(
    "climate genre region era beach sea mountains outdoors countryside desert cold heat theatre opera blues"
)
"""With these, "the" does not point at something in the conversation."""
MUSING = _set("hearing learning thinking talking chatting discussing seeing knowing having being getting")
DEEDS = _set("buy sell book cancel return renew upgrade downgrade visit travel move adopt pay order replace")
"""After "I want to", these state a goal. Most other verbs only steer the conversation."""
WARMTH = _set(
    "fascinating captivating amazing wonderful enjoyable relaxing brilliant appealing engaging beautiful fantastic"
    " incredible compelling exciting fun great interesting love loving like liking enjoy enjoying appreciate"
    " appreciating appreciation fan hooked obsessed favourite favorite grown grew around round changed"
)
COLDNESS = _set(
    "boring dull annoying tedious depressing awful terrible overrated repetitive bland disappointing exhausting"
    " pretentious stale dated uncomfortable miserable crowded stressful draining overwhelming tiring predictable too"
)

# What an object must be, for the verbs that people also use loosely or in jest

OCCUPATIONS = _set(
    "engineer developer programmer designer manager director analyst scientist researcher professor teacher lecturer"
    " tutor nurse doctor physician surgeon dentist pharmacist vet veterinarian therapist counselor counsellor"
    " psychologist lawyer attorney paralegal accountant auditor banker consultant architect writer editor"
    " journalist photographer illustrator producer chef baker barista waiter waitress bartender cashier driver pilot"
    " mechanic electrician plumber carpenter farmer firefighter officer paramedic librarian translator recruiter"
    " marketer administrator assistant technician specialist coordinator founder ceo cto cfo intern freelancer"
    " contractor worker midwife economist biologist chemist physicist receptionist lead supervisor copywriter dev pm"
)
JUDGEMENTS = _set(
    "good great bad terrible awful nice hard better worse lousy poor decent slow fast nervous careful confident lazy"
    " hopeless amateur aspiring keen former retired future wannabe unpaid glorified armchair backseat natural home"
)
"""Before an occupation, these make it something other than the speaker's job."""
IDENTITIES = _set("student diabetic coeliac celiac pregnant left-handed dyslexic asthmatic smoker teetotal")
DIETS = _set("vegetarian vegan pescatarian pescetarian flexitarian")
NAMED_DIETS = DIETS | _set("keto paleo mediterranean plant-based gluten-free low-carb halal kosher")
MARITAL = _set("married single divorced engaged widowed")
DRINKS = _set("coffee tea alcohol beer wine soda caffeine milk")
FOODS = _set(
    "meat chicken pork beef lamb fish seafood shellfish sugar dairy gluten wheat carbs bread chocolate cheese egg nut"
    " peanut soy sesame mushroom onion garlic"
)
ALLERGENS = (FOODS - {"carbs", "sugar"}) | _set(
    "almond cashew walnut hazelnut pecan pistachio prawn shrimp crab lobster oyster milk lactose soya mustard celery"
    " lupin sulphite sulfite corn oat kiwi strawberry strawberries banana mango peach peaches pineapple avocado apple"
    " citrus tomato tomatoes coconut seed fruit pollen grass ragweed dust mite mould mold dander cat dog horse bee wasp"
    " sting latex nickel wool aspirin ibuprofen nsaid codeine morphine sulfa antibiotic iodine paracetamol naproxen"
)
DRUG_ENDINGS = ("cillin", "mycin", "cycline", "floxacin", "azole", "sporin", "sporins", "caine")
LANGUAGES = _set(
    "english spanish french german italian portuguese dutch russian polish czech swedish turkish arabic hebrew hindi"
    " urdu bengali tamil mandarin cantonese chinese japanese korean thai vietnamese greek"
)
PASTIMES = _set(
    "tennis golf football soccer basketball badminton chess squash rugby cricket piano guitar violin cello drums oboe"
    " flute"
)
POSSESSIONS = _set(
    "kid child children car bike motorcycle boat house iphone diabetes asthma adhd epilepsy arthritis"
)
TOOLS = _set(
    "python java javascript typescript rust go ruby postgres mysql sqlite redis aws azure kubernetes docker linux"
    " windows react figma slack teams zoom notion jira github vim emacs chrome gmail outlook excel word photoshop"
    " spotify twitter instagram tiktok discord reddit whatsapp youtube minecraft"
    " confluence salesforce asana trello linear obsidian airtable hubspot tableau splunk datadog grafana xcode"
)
"""People say that they "live in" these, and often write them without a capital."""
EMPLOYERS = _set(
    "google microsoft apple amazon meta ibm intel nvidia oracle salesforce adobe cisco sap siemens bosch tesla airbnb"
    " stripe deloitte accenture mckinsey pwc kpmg infosys wipro tcs samsung boeing airbus"
)
EMPLOYMENT = _set(
    "job jobs employer career role position hired resigned notice salary company startup firm inc corp ltd llc gmbh"
    " plc labs technologies systems software consulting"
)
"""One of these in a sentence shows that what was joined or left is an employer."""
WORKPLACES = _set(
    "company startup bank hospital school university firm agency restaurant shop store factory clinic library"
    " nonprofit charity lab hotel bakery museum"
)
DWELLINGS = _set("flat apartment house condo cottage town village suburb")
TIERS = _set(
    "free basic starter lite standard plus pro premium business team family enterprise gold silver annual"
)
DELIVERIES = _set("order package parcel delivery shipment payment invoice booking subscription flight item")
NUMBERED = _set(
    "order ticket invoice booking reservation case claim room flight account shipment parcel bug issue"
)
OCCASIONS = _set("flight meeting appointment interview exam")
ATTRIBUTES = _set(
    "name surname nickname username email e-mail address number birthday anniversary size height weight timezone"
    " postcode code budget deadline salary rent employer hometown"
)
"""Their value is a name, a number, an address or a date."""
