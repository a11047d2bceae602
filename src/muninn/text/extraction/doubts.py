"""The signs that words are not asserted: drafts, role-play, jokes, questions, suppositions and hearsay.

The patterns read sentences whose marks stand apart and whose contractions are written out.
"""

import re
from collections.abc import Iterable, Iterator

from muninn.model.caches import deferred
from muninn.text.extraction.grammar import Sentence
from muninn.text.terms import ROLE_PLAY, Cue, any_phrase, play_cue

_WRITING = (
    "(?:sentence|paragraph|text|message|e-?mail|letter|essay|post|review|bio|draft|poem|article|transcript"
    "|speech|toast|script|story|caption|profile|intro|ad|cv|resume|note|reply|homework|lyrics)"
)
_STAGING = any_phrase(
    *ROLE_PLAY,
    r"(?<!I )(?:re)?(?:write|draft|word|phrase)|compose|translat\w+|proofread|paraphrase|summari[sz]e|dictate",
    r"imagine|suppose|hypothetical\w*|rehears\w+|make up|repeat after|fill in|how (?:do|would|to) (?:I |you )?say",
    r"(?:start|begin|open)(?:s|ning|ing)? with|(?:tell|text|message|remind) (?:him|her|them)",
    rf"(?<!I )(?:fix|check|edit|correct|improve|polish|shorten|read|answer|reply to|respond to|finish|continue|rate)"
    rf" (?:(?:\w+ ){{0,3}}(?:this|these|following)|(?:my|the|his|her) (?:\w+ )?{_WRITING})",
    rf"(?:help(?: me)? (?:with|on)|work on|look (?:at|over)|feedback on) (?:my|the|an?|this|our) (?:\w+ )?{_WRITING}",
    rf"(?:here(?:'s| is)|got|received|sent(?: me)?) (?:\S+ ){{1,3}}{_WRITING}(?! address)",
    r"(?:wrote|sent me|posted) this|(?<!I )(?:texted|messaged|emailed)|(?:was|were|is) like ,",
    r"(?:my|the|a|his|her) (?:\w+ ){0,2}(?:speech|toast|monologue|cover letter|bio|persona|protagonist|narrator)",
    r"my (?:\w+ )?character|(?:sample|dummy|fake|test|seed) (?:\w+ )?(?:data|user|profile|input|sentence|record)s?",
    r"in (?:my|the|this|a|our) (?:\w+ )?(?:dream|story|game|novel|play|scenario|scene|script|campaign|sims)",
    r"(?:dreamt|dreamed|had a dream)|ladies and gentlemen|dear (?:hiring|diary|santa)|once upon a time",
    r"(?:evening|morning|hi|hello) (?:, )?everyone|for those (?:of you )?who",
)
"""The signs of a draft or a role-play. From one of these on, the "I" of a message may be anyone."""
_UNSAYING = any_phrase(
    r"kidding|joking|jk|joke|sarcasm|sarcastic|/s|yeah right|as if$|I wish$|in my dreams|not really$|I lied",
    r"(?:translate|rewrite|rephrase|proofread|correct|polish|fix|say|put) (?:this|that|it|the above)(?= in| to| for|$)",
    r"(?:is|does|was) (?:this|that|it|my \w+) (?:sound|read|correct|grammatical|natural)|how does (?:this|that) sound",
    r"(?:^|, |; )(?:in|into|to) (?:french|spanish|german|italian|portuguese|japanese|chinese)(?: please| pls)?$",
)
"""The signs of a joke or an exercise, which take back what came before them, too."""
_UNSURE = any_phrase(
    r"stor(?:y|ies)|songs?|lyrics|rap|poem|limerick|haiku|novel|sketch|scene|script|essay|sentence|homework|caption",
    r"dialogue|riddle|game|quest|character|costume|halloween|practi[sc]e|scenario|example|template|fixture|prank",
    r"scam\w*|cover story|alibi|pov|in (?:his|her|their) voice|tradu\w+|übersetz\w+",
    r"I(?: am|.?m) an? (?:\w+ ){1,2}(?:named|called)",
    r"groom|bride|best man|maid of honou?r|eulogy|yeah,? sure|at this point|no,? wait|I meant?|scratch that|sorry,",
    r"trying (?:out|to be|being)|(?:days?|weeks?) in(?= ?[,;.!]|$)|day \d+|challenge|veganuary|lent",
)
"""These often go with fiction, or with a change that is only being tried. They are too common to rule out more than
the facts that do most harm when they are false, which are those of a profile."""
_LAUGHTER = any_phrase(r"lol|lmao|(?:ha){2,}|hehe")
_OWN_LABEL = any_phrase(
    r"(?:note|update|fyi|btw|ps|correction|reminder|news|question|context|remember|user|customer|caller|me)$"
)
"""The labels that leave a line the speaker's own.

Any other before a colon introduces another speaker or a quotation.
"""
_ASKING = "what|what's|how|why|where|when|which|who|can|could|do|does|did|is|are|am|was|will|would|should"
_QUESTION = deferred(re.compile, rf"(?:^|[,;] |\bso |\bbut )(?:(?:{_ASKING}) (?!not)\S+|any) ", re.IGNORECASE)
_ASIDE = deferred(re.compile, r"\bspeaking of [^,;]{1,120},", re.IGNORECASE)
_DOUBT = any_phrase(
    r"if|unless|whether|assum\w+|maybe|perhaps|probably|possibly|apparently|supposedly|allegedly|ideally|wish|someday",
    r"(?<!to )(?<!must )says?|(?<!I )said|saying|tells?|told|claim(?:s|ed)|wrote|writes|heard|according|goes like",
    r"(?<!used to )(?:thinks?|believes?)|guess(?! what)|doubt|wonder|reckon|not (?:sure|true)|lied?|on paper",
)
"""One of these casts doubt on its own clause and on those that follow, up to a "but" or a semicolon."""
_TURN = re.compile(r" (?=(?:;|but) )")
_JOINED = re.compile(r".*(?= (?:and|so|because) )")
_HANDS_OVER = any_phrase(
    rf"(?:this|these|following|below) (?:\w+ )?(?:{_WRITING}|piece|blog|thread|comment|excerpt|passage|chapter"
    r"|interview|newsletter|column|quote|tweet|document|doc|report|page)s?",
    r"(?:thoughts|opinion|views?|take|feedback|think|make) (?:on|of|about) (?:this|these)(?=\W*$)",
    r"(?:look at|read|found|saw|came across|explain|review|is) this(?: true| right| legit| real)?(?=\W*$)|tl;?dr",
)
_LONGEST_PREFACE = 200


def preface(text: str) -> str | None:
    """The first line of a message, if it hands over a text that follows it, as "Thoughts on this article?" does."""
    first, _, rest = text.strip().partition("\n")
    return first if len(first) <= _LONGEST_PREFACE and rest and _HANDS_OVER.search(first) else None


def opens_a_draft(text: str) -> bool:
    """Whether the "I" of what follows these words may be anyone."""
    return bool(_STAGING.search(text))


def unstaged(sentences: list[Sentence]) -> list[Sentence]:
    """What a message says before any draft or role-play begins, unless it takes that back too."""
    for index, (text, mark) in enumerate(sentences):
        if _UNSAYING.search(text):
            return []
        if staging := _STAGING.search(text):
            before = _JOINED.match(f"{text[: staging.start()]} ")
            return sentences[:index] + ([(before[0], mark)] if before else [])
    return sentences


def asserted(sentences: list[Sentence], me: str) -> Iterator[str]:
    """The sentences without other speakers' lines, questions, laughter and the clauses that are in doubt."""
    is_own = True
    for text, mark in sentences:
        if " :" in text:
            label = text.partition(" :")[0]
            is_own = label.lower() == me.lower() or bool(_OWN_LABEL.search(label))
        if mark == "?":
            text = text[: asking.start()] if (asking := _QUESTION.search(text)) else ""
        if text and is_own and not _LAUGHTER.search(text):
            yield " ".join(map(_undoubted, _TURN.split(_ASIDE.sub("", text))))


def is_unsure(text: str) -> bool:
    """Whether a message should not be trusted for a name, a home, a job or the like."""
    return bool(_UNSURE.search(text))


def _undoubted(part: str) -> str:
    if doubt := _DOUBT.search(part):
        return before[0] if (before := _JOINED.match(part[: doubt.start()])) else ";"
    return part


def is_playing(earlier: Iterable[str]) -> bool:
    """Whether a role-play is under way, after these turns of the speaker's, which come newest first."""
    return next(filter(None, map(play_cue, earlier)), 0) == Cue.OPENS_PLAY
