"""Turns of speech, reworded as the plain "I …" clauses that the verb table reads: "Acme let me go".

A rewording asserts nothing by itself. Its clause is still subject to every doubt, condition and negation around it.
"""

import re
from collections import defaultdict

import regex

from muninn.text.extraction import words as w
from muninn.text.patterns import deferred

_WHEN = "yesterday|today|last|this|on|in|a|two|three|recently|now|again|after|since"
_PARTS = {
    "<I>": "(?:i|(?:the )?user)",
    "<AM>": "(?:i'?m|i am|(?:the )?user is)",
    "<DID>": "(?:(?:i|we|(?:the )?user)(?:'ve| have| has)? (?:just |finally |recently )?)",
    "<ME>": "(?:me|the user)",
    "<JUST>": "(?:(?:have|has|just|finally|recently|officially|sadly) ){0,2}",
    "<NAME>": r"(?P<name>(?:the )?(?-i:(?!I\b)[A-Z][\w&.-]*(?: (?!I\b)[A-Z][\w&.-]*){0,2}))",
    "<LOVER>": "my (?:girlfriend|boyfriend|partner|fianc[eé]e?|gf|bf)",
    "<PET>": f"(?:{'|'.join(sorted(w.PETS))})",
    "<FARE>": f"(?:{'|'.join(sorted(w.DRINKS | w.FOODS))})",
    "<TOOL>": f"(?:{'|'.join(sorted(w.TOOLS))})",
    "<PARTED>": (
        "(?:broken? up|split up(?! and| in [a-z]+ [a-z])|called it quits|are over|(?:are )?no longer together"
        "|(?:aren't|are not|not) together any ?more)"
    ),
    "<US>": r"(?:we(?:'ve|'re)?|(?:<LOVER>(?: \w+)?|(?-i:[a-z]+(?= and i ))) and i|(?:me|<I>) and <LOVER>)",
    "<HOME>": f"(?:(?:a|my|our) (?:new )?(?:{'|'.join(sorted(w.DWELLINGS))}|place|home))",
    "<LOCK>": r"(?P<lock>(?:[a-z]+ )?(?:locker|lock|door|gate|alarm|garage|safe|entry) code)",
    "<END>": f"(?= [,;()]|$| (?:and|but|so|because|{_WHEN})\\b)",
    "<STOP>": "(?= [,;()]|$| (?:and|but|so|because)\\b)",
}
_CLAUSE = (
    r"(?:^|(?<=[,;:] )|(?<=\band )|(?<=\bbut )|(?<=\bso ))"
    r"(?:(?:well|oh|ok|anyway|actually|also|btw|sadly|unfortunately|yesterday|today|last \w+) )?\K"
)

# A word that the sentence must have, or several to choose from; what is said; and how it is read.
_ROWS = (
    # Homes
    ("moving relocating", "since (?:moving|relocating) to <NAME>", r"I moved to \g<name> ,"),
    ("moving", r"after moving to <NAME>(?= (?:, )?(?:i|we) (?!need)\w+ed\b)", r"I moved to \g<name> ,"),
    ("move", "(?:my|our|the) move to <NAME> (?:is (?:done|complete)|went \\w+)", r"I moved to \g<name> ,"),
    ("moved", r"<DID>moved in with (?:my \w+|\w+) in <NAME>", r"I moved to \g<name>"),
    ("settled moved", "<DID>?(?:finally )?(?:settled|moved) in(?:to)? <HOME> in <NAME>", r"I moved to \g<name>"),
    ("moved", "<DID>(?:bought|rented|found) <HOME> in <NAME> and moved in", r"I moved to \g<name>"),
    ("moved", "(?:<AM>|we're) in <NAME> now [,;] (?:i |we )?moved(?: here)?<END>", r"I moved to \g<name>"),
    ("rent", "(?:i|we) (?:now )?rent <HOME> in <NAME>", r"I live in \g<name>"),
    ("live", "<NAME> is where (?:i|we) live", r"I live in \g<name>"),
    ("there", "<DID>(?:got|bought|rented|found) (?:<HOME>|a job) in <NAME> and moved there", r"I moved to \g<name>"),
    ("resident local", "<AM> (?:now )?an? <NAME> (?:resident|local)<END>", r"I live in \g<name>"),
    ("home", "<NAME> is (?:now home|home now)", r"I live in \g<name>"),
    ("home", "(?:i|we) (?:now )?call <NAME> home", r"I live in \g<name>"),
    ("anymore longer", "<AM> (?:no longer in|not in(?= .{1,40} anymore)) <NAME>", r"I no longer live in \g<name>"),
    ("move", "(?:my|our|the) move to <NAME> (?:fell through|is (?:off|cancell?ed))", r"I am not moving to \g<name>"),
    ("decided", "<DID>decided (?:not to|against) (?:move|moving) to <NAME>", r"I am not moving to \g<name>"),
    # Jobs
    ("fired sacked laid let", "<NAME> <JUST>(?:(?:fired|sacked) <ME>|laid <ME> off|let <ME> go)",
     r"I was let go by \g<name>"),
    ("hired", "<NAME> <JUST>hired <ME>", r"I was hired by \g<name>"),
    ("first", "(?:today|yesterday|it) (?:was|is) my first day at <NAME><STOP>", r"I started at \g<name>"),
    ("first", "my first (?:day|week) at <NAME> (?:went|was)", r"I started at \g<name> ,"),
    ("last", "my last day at <NAME> was", r"I quit \g<name>"),
    ("last", "(?:today|yesterday|\\w+day) was my last day at <NAME>", r"I quit \g<name>"),
    ("joining", "since joining <NAME>", r"I joined \g<name> ,"),
    ("got", "got (laid off|fired|let go|made redundant)", r"I got \1"),
    ("notice", r"<DID>(?:handed in|gave) my notice and (left|quit)", r"I \1"),
    ("join", "<DID>(left|quit) <NAME> to join", r"I \1 \g<name> and joined"),
    ("job", "my (?:new |current )?job is (?:now )?(?:at|with) <NAME>", r"I work at \g<name>"),
    ("anymore", "<AM> not at <NAME> anymore", r"I am no longer at \g<name>"),
    ("manager boss", "<I> (?:have|has|got) a new (manager|boss) (?:[,:;]|called|named) <NAME><STOP>",
     r"my \1 is \g<name>"),
    ("replaced", r"<NAME> <JUST>replaced \w+ as my (\w+)", r"my \2 is \g<name>"),
    # Partners
    ("up quits together over", "(?:<NAME> and (?:i|<ME>)) <JUST><PARTED><END>", r"I broke up with \g<name>"),
    ("up quits together over", "(?:<I>|me) and <NAME> <JUST><PARTED><END>", r"I broke up with \g<name>"),
    ("me user", "<NAME> <JUST>(?:broke up with|dumped|left(?= me<STOP>)) <ME><END>", r"I broke up with \g<name>"),
    ("up quits together", "<US> <JUST><PARTED><END>", "I broke up with my partner"),
    ("me user", "<LOVER> <JUST>(?:broke up with|dumped|left) <ME><STOP>", "I broke up with my partner"),
    ("ex", "<NAME> is (?:now )?my ex(?:-?(?:girl|boy)friend)?<END>", r"I am no longer dating \g<name>"),
    ("anymore", "<AM> not (?:with|seeing) <NAME> anymore", r"I am no longer dating \g<name>"),
    ("divorce", "(?:my|our) divorce (?:was|is|got) (?:finali[sz]ed|final|official)", "I got divorced"),
    # Pets
    ("put", "(?:i|we) had to put (?:<NAME>|(?P<pet>(?:my|our) <PET>(?: \\w+)?)) (?:down|to sleep)<END>",
     r"\g<name>\g<pet> died"),
    ("gave", "<DID>gave (?:my|our) (<PET>) away", r"I rehomed my \1"),
    # Habits and tools
    ("back", "(?:<AM>|<DID>(?:gone|went)) back to (eating|drinking) (\\w+)", r"I am \1 \2 again"),
    ("off", "<AM> off (<FARE>)<END>", r"I gave up \1"),
    ("more", "no more (<FARE>) for me", r"I gave up \1"),
    ("allergy", "<DID>(?:outgrew|outgrown|grew out of) my (\\w+) allergy", r"I am no longer allergic to \1"),
    ("allergic", r"<AM> allergic to (\w+) , not (\w+)<STOP>", r"I am allergic to \1 and I am not allergic to \2"),
    ("graduated", "<I>(?:'ve| have| has)? (?:(?:just|finally) graduated|graduated<STOP>)",
     r"I am no longer a student , \g<0>"),
    ("smoking", "<DID>(?:quit|stopped|gave up|given up) smoking<END>", "I am no longer a smoker"),
    ("smoke", "i (?:no longer smoke|don't smoke any ?more)<END>", "I am no longer a smoker"),
    ("smoke", "i (?:still )?smoke<STOP>", "I am a smoker"),
    ("birth baby", "<DID>(?:gave birth|given birth|had (?:my|the|our) baby)<END>", r"I am no longer pregnant , \g<0>"),
    ("replaced swapped", r"<DID>(?:replaced|swapped) (<TOOL>) (?:with|for)", r"I switched from \1 to"),
    ("instead", r"(?:i|we) (?:now )?use <NAME> instead of ([\w.+#-]+)", r"I switched from \2 to \g<name>"),
    ("traded", r"<DID>traded (?:in )?(my \w+(?: \w+)?) (?:in )?for (an?) <NAME>", r"I sold \1 and I drive \2 \g<name>"),
    # Names and codes
    ("name name's", "(?:(?:my |the )?name's|name is)(?= <NAME><STOP>)", "my name is"),
    ("code", "(?:the |my )?(?:new )?<LOCK> (?:is|:)", r"my \g<lock> is"),
    # Plans and cases
    ("off", r"((?:my|our|the) (?:\w+ )?(?:trip|holiday|vacation|wedding)(?: to \w+)?) is off<STOP>",
     r"\1 is cancelled"),
    ("appointment", r"the ((?:dentist|doctor|vet|hair)(?:'s)? appointment)", r"my \1"),
    ("mind forget", "(?:never mind|forget) (?:about )?(?:the|my) (refund|replacement) (?:for|on)",
     r"I no longer want a \1 for"),
    ("fine works ok okay", r"(an? \w+ (?:for|on) \w+ \S+) (?:is (?:fine|ok|okay)|works for me)<STOP>",
     r"I am fine with \1"),
    ("send", r"(?:please |just )?send (?:me )?(a replacement for \w+ #?\d)", r"I want \1"),
)  # fmt: skip

_THE_USERS = deferred(re.compile, r"\b(?:the )?user's(?= )", re.IGNORECASE)
_NOTE = deferred(re.compile, r"(?:the )?user\b", re.IGNORECASE)
_PART = re.compile("<[A-Z]+>")


def _spelled(pattern: str) -> str:
    return _PART.sub(lambda part: _spelled(_PARTS[part[0]]), pattern)


def _by_sign() -> dict[str, list[int]]:
    table = defaultdict(list)
    for number, (signs, _, _) in enumerate(_ROWS):
        for sign in signs.split():
            table[sign].append(number)
    return dict(table)


_BY_SIGN = _by_sign()
_SIGNS = frozenset({*_BY_SIGN, "user", "user's"})
_PATTERNS = [deferred(regex.compile, _CLAUSE + _spelled(said), regex.IGNORECASE) for _, said, _ in _ROWS]
_LONGEST = 80
"""Words in a sentence. A longer one is read as it stands."""


def paraphrased(body: str, low: list[str]) -> str:
    """A sentence with spaces around its marks, whose words in lower case are `low`. A note on "the user" says "my"."""
    if _SIGNS.isdisjoint(low) or len(low) > _LONGEST:
        return body
    body = " ".join(body.split())
    if _NOTE.match(body):
        body = body.replace(" their ", " my ")
    body = _THE_USERS.sub("my", body)
    for number in sorted({number for word in low for number in _BY_SIGN.get(word, ())}):
        found = _PATTERNS[number].search(body)
        if found and (found.groupdict().get("name") or "").partition(" ")[0].lower() not in w.NOT_NAMES:
            body = body[: found.start()] + found.expand(_ROWS[number][2]) + body[found.end() :]
    return body
