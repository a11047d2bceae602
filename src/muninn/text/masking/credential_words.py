"""How credentials are spelled, given and talked about. Only tables live here."""

import re
from typing import Literal, NamedTuple

from muninn.model.results import PiiKind
from muninn.text.masking.cues import words

Link = Literal["sign", "code", "verb", "own", "before", "none"]
"""How a value is tied to its name: by `=` or `:`; by such a sign in source code; by "is"; by "is" after "my
password"; by standing before "is my password"; or not at all."""


class Format(NamedTuple):
    """A secret that its spelling gives away. If the pattern has a group, only that is secret."""

    hint: str
    """Lower-case text that every match contains. Looking for it is far cheaper than the pattern."""
    pattern: str
    kind: PiiKind = "api_secret"


_START = r"(?<![A-Za-z0-9_-])"
_HAS_DIGIT = r"(?=[\w-]{0,60}[0-9A-Z])"
_UNDERSCORED = (
    r"[sr]k_(?:live|test)_\w{10,}|whsec_\w{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|hf_[A-Za-z0-9]{30,}"
    r"|npm_[A-Za-z0-9]{30,}|gsk_\w{30,}|shp(?:at|ss|ca)_\w{30,}|do[por]_v1_\w{40,}|lin_api_\w{30,}"
)
_DASHED = (
    rf"sk-(?=[\w-]{{0,60}}?[A-Za-z0-9]{{12}}){_HAS_DIGIT}[\w-]{{16,}}|xox[abeprs]-[\w-]{{10,}}|xapp-\d[\w-]{{10,}}|glpat-[\w-]{{16,}}"
    r"|pypi-AgE[\w-]{20,}|GOCSPX-[\w-]{20,}|xai-[A-Za-z0-9]{40,}"
)
FORMATS = (
    Format("_", rf"{_START}(?:{_UNDERSCORED})"),
    Format("-", rf"(?=[sxgpG]){_START}(?:{_DASHED})"),
    Format("akia", r"\bAKIA[A-Z0-9]{16}\b"),
    Format("asia", r"\bASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16}\b"),
    Format("aiza", rf"{_START}AIza[\w-]{{30,}}"),
    Format("ya29.", r"\bya29\.[\w.-]{20,}"),
    Format("sg.", rf"{_START}SG\.[\w-]{{16,}}\.[\w-]{{16,}}"),
    Format(":aa", r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    Format("eyj", rf"{_START}eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*"),
    Format("bearer ", r"(?i:bearer) (?=[\w.~+/-]{0,60}\d)([\w.~+/-]{12,}=*)"),
    Format("basic ", r"(?i:authorization\W{1,4}basic) ([A-Za-z0-9+/]{8,}=*)"),
    Format(
        "private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\[rn])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,80}|[A-Za-z0-9+/=]{16,}+"
        r"|[A-Za-z0-9+/=]++(?=(?:\s|\\[rn]){1,9}(?:-----END|=))))++"
        r"(?:(?:\s|\\[rn])*+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?",
    ),
    Format("://", r"hooks\.slack\.com/services/([\w/]{20,})"),
    Format("://", r"://[^\s:/@]{0,64}:([^\s/\x00]{1,128})@(?=[\w\[])", "password"),
    Format("cookie:", r"(?i:cookie:[^\n]{0,200}?(?:sess|sid|auth)[\w.-]{0,20}=)([\w.%+/-]{16,}=*)"),
    Format("curl ", r" (?:-u|--user) [\"']?[\w.@-]{1,64}:([^\s\"'\x00]{1,128})", "password"),
    Format(
        "mysql", r"\bmysql\w{0,6} (?:[^\n|;]{0,120}? )?-p(?!\d+:\d)[\"']?([^\s\"'\x00]{1,128})", "password"
    ),
    Format("sshpass", r"\bsshpass -p ?[\"']?([^\s\"'\x00]{1,128})", "password"),
    Format("redis-cli", r"\bredis-cli (?:[^\n|;]{0,120}? )?-a [\"']?([^\s\"'\x00]{1,128})", "password"),
)

KEY_ENDINGS = r"value|text|plain|new|old|current|confirm|confirmation|again|\d+"
"""Words that may follow a secret's name in a metadata key. `password_hint` is no password."""
FLAGS = words("""yes no true false none null n/a set unset changed reset required requested""")

_WHOSE = r"(?: (?:for|to|of|on|at|in) (?:[\w'@./-]{1,40} ){0,3}?[\w'@./-]{1,40})?"
LINKS: tuple[tuple[Link, re.Pattern[str]], ...] = (
    ("sign", re.compile(r"""(?:\\?["']\]?|\*\*)?[ \t]{0,20}(?::=|=>|={1,3}|:-?|->)(?:\*\*)?[ \t]{0,20}""")),
    (
        "verb",
        re.compile(
            rf"{_WHOSE}(?:,[a-z ]{{1,30}},| (?:that )?(?:i|we|you) \w{{3,8}})?"
            r"(?:'s|(?: (?:is|are|was|has been|used to be|will be|should be|would be|ist|lautet|es|est|é)\b)"
            r"(?: (?:now|still|just|actually|currently))?(?: (?:set|reset|changed|updated) to)?"
            r"(?:,? (?:u[mh]|erm?)\b| the word\b)?[:,]?"
            r"|:| (?:set|reset|changed|updated) to| -)\s{1,4}| ?[是为は는] ?"
        ),
    ),
    ("none", re.compile(rf"{_WHOSE} (?:to|as|from) |[ \t]{{1,20}}|:\s{{1,4}}|>(?=[^<]{{1,256}}</)")),
    ("none", re.compile(r"(?:\*\*)?[ \t]{1,40}\|[ \t]{1,40}")),  # the next cell of a table
)
"""What stands between a name and its value. After `none`, only a value with a digit or symbol counts."""
SETTING = re.compile(r"\b(?:(?:re)?set|chang(?:e|ed|ing)|updated?) (?:\w+ ){0,3}\Z")
"""After these words, the "to" that follows a name is as good as "is"."""
LOGIN = re.compile(
    r"\b(?:with|use|using) (?:the )?(?:user(?: ?name)?|login) (?!and |or )\S+ (?:and )?(?:the )?\Z"
)
"""After these words, as in "log in with user bob and password", the value needs no "is"."""
CHANGED_TO = re.compile(
    r"""["']?,? (?:to|or|not|(?:and )?(?:the |my )?new one is|now it'?s|(?P<also>and)) """
)
IS_MY = re.compile(r" (?:is|was|as) (?:my|the|your|our|his|her) (?:[\w-]+ ){0,2}$")
ASKS_FOR_PASSWORD = re.compile(
    r"\b(?:what(?:'s|s| is| was)|enter|type|provide|give|tell|share|send|confirm|verify|repeat|choose|need|"
    r"i (?:please )?(?:have|get|know)|help me with)\b(?!.*\b(?:why|when|if|whether|reset|link|about)\b)"
    r".{0,60}\b(?:pass ?word|passphrase|passcode)\b"
    r"|^\W*(?:and |now )?(?:your |the )?(?:\w+ (?:and )?)?password(?:,? please)?\W*$"
)
ANSWER_OPENING = re.compile(r"\s*(?:(?:sure|yes|yeah|ok|okay|it'?s|it is|that'?s|that is)\b[ ,.:]+){0,3}")

ACCOUNT = re.compile(
    r"(?<![a-z])(?:user(?:name)?|login|e?mail|account|admin|root|wi-?fi|ssid|db|database|smtp|ftp|ssh|vpn|proxy"
    r"|auth|mysql|postgres|pg|redis|mongo|ldap|my|our)(?![a-z])[^\n]*\n?[^\n]*\Z"
)
"""After these words, "pass" is short for "password", whatever its value."""
ANOTHER_PASS = re.compile(
    r"(?:[a-z] |(?:first|second|last|next|one|two|single|multi|num|n|tests?|checks?|forward|backward|render|low|"
    r"high|band|compiler?|should|must|can|did|is)_)\Z"
)
"""Where `ACCOUNT` does not match, one of these before "pass" makes it a verb, a ticket or a run through some data."""
PERSONAL = re.compile(r"\b(?:my|our|his|her|their|wi-?fi)\b(?: [\w'@.-]+){0,3} \Z")
"""Stands before the name of one password that someone has, as opposed to passwords in general."""
IN_GENERAL = re.compile(r"passwords|\b(?:an?|each|every|any|no)(?: \w+)? pass|\b(?:should|would|will) be")
PASSIVE = re.compile(r"\b(?:was|been|be|are) (?:\w+ )?\Z")
OPENS_A_CLAUSE = re.compile(r"(?:^|[\n.,:;!?]|\b(?:use|used|using|btw|fyi))\s*\Z")

CODE_BEFORE = re.compile(r"\b(?:const|let|var|val|def|function|string) \w*$|\b[a-z]+\.\w*$|\w\([^)]*$")
ASSIGNED = re.compile(r"^\s{2,}\w*$|^\s*\w+(?:, \w+)+$|^\s*\w+, $")
"""What stands before ` = ` in an indented or a multiple assignment."""
ADDRESS = re.compile(r"~?/|\w+://|\S+@\w+\.[a-z.]{2,}$")
"""A path, a URL or an e-mail address."""
NOT_RANDOM = re.compile(r"0x[0-9a-f]{40}|(?:[a-z]{2,}|\d{1,4})(?:[-_](?:[a-z]{2,}|\d{1,4}))+")
"""A wallet's public address, or words. Neither is meant by a bare "token" or "secret"."""
EXPRESSION = re.compile(
    r"[A-Za-z_$][\w$]*(?:\??(?:\.|::|->)[A-Za-z_]\w*)*(?:[(\[](?!\d+[)\]]\w)|<)"
    r"|[A-Za-z_]\w*(?:\??\.[A-Za-z_]{2,})+!?$|[\[{(<=|/:]|[rbf][\"']|[&*!](?:str|mut|const|vault|secret|ref)\b"
)
"""A call, an attribute, a type or a literal."""
VARIABLE = re.compile(
    r"(?:[$@]|[A-Za-z_][\w.?]{0,80}(?:[._]|(?<=[A-Za-z0-9])(?=[A-Z][a-z])))"
    r"(?:(?i:pass(?:word|wd|phrase)?|pwd?|secret|key|token|hash(?:ed)?|val(?:ue)?|input|env|str(?:ing)?|types?|error)"
    r"|(?<=[$@.])(?i:password|key|token)\d)(?:_[A-Za-z]+|(?:[A-Z][a-z]+)+)?!?"
    r"|(?i:pass(?:word|wd)?|pwd?|secret|hash(?:ed)?|input|env)(?:_[A-Za-z_]+|(?:[A-Z][a-z]+)+)|password[12]"
)
"""An identifier with a word that code uses for what holds a secret."""
STAND_IN = re.compile(
    r"\W*|x{3,}|.{0,12}(?:x{8}|\*{4}|\.\.\.).*|[a-z ]+\.\.\."
    r"|<.*>|\{.*|\$\{.*|\$\(.*|\$[a-z_]+|%\(?\w*\)?s?%?|\$\d|:[a-z_]+"
    r"|(?:[a-z]+-)?(?:your|my|example|placeholder|insert|replace|enter)[_-][a-z_-]+"
    r"|(?:your|my|new|old|db|test)?(?:password|pass|passwd|pwd|secret|token)|\[[a-z_ ]+\]+"
    r"|redacted|string\??|required(?:\|.*)?"
)
"""What documentation and templates write where a secret would go."""
MENTION = re.compile(r"^\D*(?:password|passwd|passphrase)\D*$")
MEASURE = re.compile(
    r"\d+(?:[-+]\d*)?(?:[ -](?:or more |to \d+ )?(?:char|digit|letter|byte|bit|word|time|sec|min|hour|"
    r"day|week|month|year|attempt|tries|ms\b)|%)|\d{4}-\d\d-\d\d|\d\d?[/:]\d\d"
    r"|(?:sha|aes|md|argon|pbkdf|base|utf|latin|oauth)-?\d|2fa\b|\d\.\s|v?\d+(?:\.\d+)+(?!\S\w)"
)
"""A length, a time or an algorithm, which describes a password."""
INFLECTED = re.compile(r"[a-z]{2}(?:ed|ing|ly|able|ible|ful|less|ive|ous|ary|tion|sion|ment)$")
"""The endings of words that describe. It is only a hint, since "butterfly" has one too."""

GLUE = words(
    """a an the this that these those my your our his her their its it it's i i'm we you he she they me us
    them is are was were be been being am do does did don't doesn't didn't has have had can can't cannot
    could will won't would should must may might not no nor never and or but so if because as than then to
    of in on at by for from with without within about into over under after before when where what which who
    why how too very also only just still now always already again here there some any all each every both
    either much more most less least one two something nothing anything none like up out off per via using
    yes yeah ok okay sure hi hello thanks thank please sorry wait nope sir nicht no pas le la el der die
    das really pretty quite super rather kinda actually definitely probably apparently obviously literally
    basically currently usually totally completely constantly"""
)
CONTINUATION = re.compile(
    r" (?:on|in|at|by|with|because|since|though|(?:right )?now|again|everywhere|which|that|i|it|until|before"
    r"|can|could|would|will|does|did|is|what|why|how|when|where|you|we)\b"
)
"""How a sentence goes on after the password, as in "my password is butterfly on every site"."""
AGENT = re.compile(r" (?:by(?! the way)|with)\b")
"""What follows a participle, as in "my password is managed by the company"."""
STATES = words(
    """wrong right correct incorrect invalid valid weak strong long short good bad fine great safe unsafe
    secure insecure secret private public empty blank null nil undefined true false same different new old
    simple easy hard difficult complex unique random common optional mandatory important essential critical
    crucial key enough lost gone stolen forgotten forgot unknown known set unset reset sent kept shown
    hidden broken written given taken held ready due below above case plain plaintext text clear hash hashes
    salt bcrypt argon scrypt str string bytes int bool boolean number varchar char secretstr any object type
    value input field fields form data await require recovery change changes update policy rules strength
    length login email username user name manager page link error errors issue problem help today yesterday
    tomorrow later done work works match matches check default standard sufficient accurate inactive present
    absent obsolete stale similar identical alphanumeric numeric lowercase uppercase complete terrible awful
    rubbish useless stupid down locked time falsch richtig abgelaufen incorrecta correcta incorreta
    fake real mine yours part visible public overwritten chosen frozen okay
    expired expiring changed changing updated hashed salted encrypted decrypted encoded stored saved compromised
    leaked exposed hacked breached cracked guessed rejected refused denied accepted declined blocked disabled
    enabled revoked removed deleted cleared missing working failing showing acting getting being pending loading
    required needed provided given entered typed mistyped used reused unused unchanged protected secured masked
    redacted ignored omitted included attached shared emailed generated created rotated verified validated
    confirmed checked matched matching mismatched supplied specified configured restored recovered fixed outdated
    complicated confusing annoying temporary necessary sensitive available unavailable acceptable unacceptable
    guessable memorable vulnerable active confidential personal
    phished sniffed intercepted captured logged published posted printed displayed listed flagged reported detected
    synced copied pasted autofilled prefilled cached remembered memorized memorised recognized recognised managed
    migrated imported issued assigned renewed replaced altered modified wiped erased corrupted truncated suspended
    deactivated invalidated approved tested requested received revealed disclosed misspelled read built made
    found left somewhere nowhere everywhere"""
)
"""What one says about a password, as opposed to what one chooses as a password."""
