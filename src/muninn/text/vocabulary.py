"""The word tables of keyword search. Words are folded."""

from muninn.text.kinship import FAMILY_TOPICS


def _words(table: str) -> frozenset[str]:
    return frozenset(table.split())


STOP_WORDS = _words("""
    a about after again all also am an and any anything are as at be because been before being between both
    but by can could did do does doing during each ever for from had has have having he her here hers him his
    how i if in into is it its just many me might mine more most much my myself no nor not of off on once only
    or other our ours out over own please same shall she should so some something such than that the their
    theirs them then there these they this those through to too under until up us very was we were what when
    where which while who whom whose why will with would you your yours
    kind kinds type types sort tell remind mention mentioned
    der das den dem ein eine ist sind und ich mein meine meinen wo wie wer wann welche habe
    el la los las un una es y de del en que mi mis cual donde cuando como quien yo
    le les une est et du je mon ma mes ou quel quelle qui quand o os um uma meu minha onde qual eu
    и в на я мой мои моя мое где что как кто когда у меня
    في من ما هو هي اين متي هل علي انا ماذا
    है हैं हूं मैं मेरा मेरी मेरे का की के में क्या कहां कब कौन को से
    ขอ อง งฉั ฉัน งผ ผม อะ ะไ ไร คือ ที่ไ ไห หน
    吧 啊 些 哪些 为什 时候 有什
    的 了 是 我 你 他 她 在 吗 呢 什 么 哪 谁 什么 我的 哪里 是什 怎么 多少 私 何 です ます すか
""")
"""Indexed like any word, but searched for only when a query has nothing else."""

EVERYDAY_WORDS = _words("""
    like love enjoy prefer hate dislike want need wish hope think know believe feel mean guess wonder understand
    remember forget say ask talk speak hear see look find get give take make keep put use try let go come start
    stop wait help check call send show happen seem work live name called
    hello hey good morning afternoon evening night bye goodbye dear regards thank thanks sorry excuse welcome
    yes yeah yep nope okay sure fine great nice bad right wrong well really actually maybe quite still already
    always never often sometimes usually now today tomorrow yesterday day week month year time soon later last next
    new old first little big lot bit few one two thing things stuff way back even every everything nothing someone
    anyone here else another question problem issue matter must may cannot don doesn didn isn favorite
""")
"""What people say on any subject, so that two texts which share only these are not on the same one."""

MONTHS = _words("""
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
""")

_FORMS = """
    eat ate eaten, become became, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk,
    drive drove driven, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forget forgot forgotten, get got gotten, give gave given, go went gone goes, grow grew grown,
    hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lend lent,
    lose lost, make made, mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen,
    sell sold, send sent, shoot shot, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam swum, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written, child children kid kids, person people, man men, woman women, foot feet,
    tooth teeth, mouse mice, wife wives, knife knives, mother mom mum moms, father dad dads,
    favorite favourite favourites fave fav, color colour colours, photo picture pictures pic pics,
    allergy allergic
"""
IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}
"""Forms that no stemmer joins to their base."""

STOP_CHARACTERS = frozenset("的了是我你他她在吗呢什么哪谁私何はのをがにでとも")
"""Where words are not spaced, a pair of one of these and a Han character is seldom a word."""

_TOPICS = f"""
    live: moved relocated reside resides residing based settled hometown
    home: live lives moved relocated apartment
    job: work works working employed career profession hired
    work: job employed employer career profession hired
    occupation: job work works employed career profession
    name: called named
    age: old aged born
    old: aged born
    birthday: born
    {FAMILY_TOPICS.strip()}
    diet: vegan vegetarian pescatarian keto halal kosher gluten lactose meat
    eat: vegan vegetarian pescatarian allergic meat food
    food: eat eating vegan vegetarian allergic meat meal dish cuisine
    cook: eat vegan vegetarian allergic meat recipe dish
    drink: coffee tea wine beer juice alcohol
    health: allergic diagnosed asthma diabetes illness injury surgery
    medication: pills tablets mg prescribed prescription
    car: drive drives vehicle
    study: degree university college majored graduated
    education: degree university college majored graduated studied
    language: speak speaks fluent
    instrument: guitar piano violin drums cello flute saxophone clarinet
    sport: football soccer basketball tennis baseball cricket golf hockey rugby volleyball swimming
    exercise: gym workout yoga running jogging swimming cycling
    travel: trip trips vacation holiday flight
    movie: film films
    book: novel novels
    afraid: scared terrified fear phobia
"""
TOPICS = {
    topic.strip(): _words(words)
    for topic, words in (line.split(":") for line in _TOPICS.strip().splitlines())
}
"""Words that people ask with, and the words that they tell with. A text with "puppy" is found by "pet"."""
