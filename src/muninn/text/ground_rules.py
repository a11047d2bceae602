"""The sentences of a coding session that set how a project is worked on: its conventions, commands and decisions.

The rules know English only. What they miss is still found by the prompts that it bears on.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["convention", "command", "decision"]

_LONGEST_SENTENCE = 300
_READ = 4000
"""The characters read at each end of a message. The middle of a longer one is something pasted."""
_FENCED = re.compile(r"```(?:\w*\n([^\n`]{1,150})\n\s*```|.*?(?:```|\Z))", re.DOTALL)
_BREAK = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+(?=[^`\n]*(?:`[^`\n]*`[^`\n]*)*$)")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+|\*\*")
_CODE = re.compile(r"^\s*(?:#|//|/?\*\*?\s*@|>|\||\+|at \S+ \(|File \")|[;{}]\s*$")
_OUTPUT = re.compile(
    r"\W{0,4}(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d"  # a time
    r"|(?:npm |[^a-zA-Z]*|\[.*\] )(?:TRACE|DEBUG|INFO|WARN|WARNING|ERR!?|ERROR|FATAL|FAIL|FAILED)\b"
    r"|\s*(?:[\w.]*(?:Error|Warning|Exception)|(?i:warning|error|fatal|panic)|hint|help|remote)(?:\[\w+\])?:"
    r"|\s*\S+\.\w+[:(]\d+"  # a place in a file
    r"|\$ \w|npm (?:warn|error|notice)\b|Traceback \(|Switched to (?:a new )?branch|Dropped (?:refs/)?stash@"
)
"""Starts a line that a program printed."""
_FORWARDS = re.compile(
    r"\b(?:ticket|e-?mail|bug report|wrote|(?:message|issue|comment|feedback) from)\b[^.\n]{0,40}:[ \t]*\n\s*",
    re.IGNORECASE,
)
"""Leads to someone else's words."""
_QUOTATION = re.compile(r'`[^`]*\s[^`]*`|["“][^"”]*\s[^"”]*["”]')

_CLAUSE = (
    r"(?:^|[,;:(—–]\s*|\s-\s|\b(?:and|but|so)\s)(?:(?:please|pls|also|just|oh|ok|btw|fyi|remember),?\s)*"
)
_PROGRAMS = (
    r"(?:(?:make|just|npm|pnpm|yarn|bunx?|npx|deno|node|uvx?|poetry|pip|python3?|pytest|tox|nox|hatch|ruff|mypy|cargo|go"
    r"|mvn|gradle|dotnet|bundle|rake|rails|mix|composer|php|swift|flutter|cmake|ctest|bazel|docker|kubectl|helm"
    r"|terraform|alembic|task|sh|bash)\b|\.{0,2}/?(?:bin|scripts?)/|\./)"
)
_TASKS = (
    r"\b(?:tests?|suite|specs?|build|builds|compile|lint|linter|linting|format|formatter|type.?checks?|deploy|deploys"
    r"|release|publish|migrate|migrations?|seed|dev server|start|install|set.?up|generate|regenerate|benchmarks?)\b"
)


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NOT_SETTLED = _any(
    r"\?\W*$",
    r"^(?:what|why|how|which|should|shall|can|could|would|is|are|does|did)\b",
    r"\b(?:maybe|perhaps|might|what if|not sure|i wonder|haven't decided|not decided|undecided)\b",
    r"\b(?:for now|this time|this once|right now|for this (?:one|task|change|pr|fix|session))\b",
    r"\b(?:by accident|accidentally|by mistake)\b",
    r"\blet'?s use\b.*\b(?:here|there)\W*$",
)
_NAME = (
    # In "the users table" the first word alone is not what is meant, while in "the Redis cache" it is.
    r"(?:(?:the|our) ((?-i:[a-z])[\w-]+ (?!(?:to|for|in|on|and|with|as|by|because|since|last)\b)\w+)"
    r"|(?:using |the |our )?`?([\w@][\w./@+#-]*[\w+#])`?)"
)
_BARE_NAME = r"(?!(?:it|this|that|which|there|them)\b)`?([\w@][\w./@+#-]*[\w+#])`?"
_REGRETTED = (
    rf"^(?:using |choosing |picking )?{_BARE_NAME} (?:was a (?:mistake|bad idea)|is(?:n't| not) working out)"
)
_REPLACED = rf"{_CLAUSE}(?:let'?s )?replace {_BARE_NAME} with \S+(?: \S+)?$"
_REMOVED = (
    rf"{_CLAUSE}(?:let'?s )?(?:drop|ditch|get rid of|rip out) {_BARE_NAME}"
    r"(?=,? (?:and (?:use|go with|switch to)|in favou?r of|altogether|entirely|it'?s)\b)"
)
_TAKEN_BACK = re.compile(
    rf"(?:{_CLAUSE}|\b(?:we|you|actually) )(?:don'?t|do not) (?:need to |have to )?(?:use |need )?"
    r"((?:[\w`./@+#-]+ ){1,4})(?:any ?more|any longer)\b",
    re.IGNORECASE,
)
_HEADS_RULES = re.compile(
    r"(?!.*\b(?:never|not|avoid|old|these|lint\w*)\b).*\b(?:conventions|guidelines|preferences|from now on"
    r"|(?:house|team|ground|coding|style|project|repo|few|some|my|our) rules)\b.{0,40}:$|rules:$",
    re.IGNORECASE,
)
_CONVENTION = _any(
    _TAKEN_BACK.pattern,
    rf"{_CLAUSE}use .{{3,40}} (?:everywhere|throughout)\b",
    # An order, and not a report such as "always fails" or "never worked".
    rf"{_CLAUSE}(?:always|never|don'?t ever|do not ever) (?!mind\b|been\b|seen\b|\w+(?:[^su]s|[^e]ed)\b)\w",
    r"\b(?:we|you) (?:should |must )?(?:always|never) (?!get\b|see\b|had\b|\w+[^e]ed\b)\w",
    r"\b(?:must|should) (?:always|never)\b",
    r"\bnever (?:go|belong|live|leave|be) (?:in|into|on|to|the|\w+ed)\b",
    r"\b(?:house|team|ground|golden|general|hard) rules?\b",
    rf"{_CLAUSE}stop \w+ing\b",
    r"\b(?:ask|tell|check with) (?:me )?(?:first|before)\b",
    rf"{_CLAUSE}(?:don'?t|do not) .{{3,60}} (?:unless|without (?:asking|my|a review))\b",
    rf"{_CLAUSE}(?:all|every|each|any|anything|everything) (?:[\w/.-]+ ){{1,4}}"
    r"(?:must|should|needs?|ha(?:s|ve) to|go(?:es)? in|lives? in)\b",
    r"\b(?:from now on|going forward|in (?:the )?future,|as a rule|by convention|our convention|house style)",
    r"^(?:the )?(?:convention|rule|policy|style)s?(?::| is\b| here\b)",
    rf"{_CLAUSE}(?:remember(?: that|:|,)|keep in mind|for future reference)",
    r"\b(?:we|i) (?:only |don'?t |do not )?prefer\b",
    r"\bwe (?:only |don'?t |do not )?"
    r"(?:use|do(?! not| need| have| want| it| th)|follow|write|name|keep|put|store|indent|allow|squash|commit)\b",
    r"\b(?:use|keep|put|no|only|don'?t|do not)\b.*\bin this (?:repo|repository|project|codebase)\b",
    r"^in this (?:repo|repository|project|codebase)\b",
)
_DECLARED = _any(
    r"^(?:final )?(?:decision|decided|agreed)\s*[:—–-]", r"\bwe(?:'ve| have)? (?:decided|agreed|settled)\b"
)
_DECISION = _any(
    _DECLARED.pattern,
    rf"(?:{_CLAUSE}|\b(?:we|i)(?:'ve| have|'re| are|'m)? )"
    r"(?:decided|chose|settled on|opted|went with|going with|sticking with|dropped|dropping|ditched|abandoned"
    r"|(?:switched|switching|migrated|migrating) (?:[\w`.-]+ ){0,4}(?:to|from|off)|stopped using|no longer use)\b",
    r"\bwe(?:'ve| have|'re| are)? (?:moved|moving|replaced|replacing|now use)\b",
    r"\b(?:let'?s|we'?ll|we will) (?:go with|stick with|stay (?:on|with)|switch (?:\w+ ){0,3}to|use|standardi[sz]e)\b",
    r"\b(?:now (?:runs?|lives?|go(?:es)?) (?:on|in|through)|change of plans?)\b",
    r"\bwe(?: don'?t use| do not use|(?:'re| are) not using)\b.*\bany ?more\b",
    rf"{_CLAUSE}(?:let'?s )?(?:switch|migrate) (?:\w+ )?from {_BARE_NAME} to\b",
    _REGRETTED,
    _REPLACED,
    _REMOVED,
)
_QUOTED_COMMAND = re.compile(rf"`((?:\w+=\S+ )*(?:{_PROGRAMS}[^`]*|[a-z][\w.-]* [\w-][^`(){{}};=]*))`")
_BARE_COMMAND = re.compile(
    rf"(?:\b(?:with|via|using|by running|is)|:) ({_PROGRAMS}(?! sure\b)[^,;]*)", re.IGNORECASE
)
_HOW_TO = _any(r"\b(?:with|via|using|use|runs?|running|command|to \w+|is|before|after|pass(?:es)?)\b|:")
_A_FAULT = _any(
    r"\b(?:fail\w*|errors?|broke\w*|crash\w*|hangs?|(?:doesn't|does not|didn't|did not) work|couldn't)\b"
)
_ABOUT_A_TASK = re.compile(_TASKS, re.IGNORECASE)

_ENDED = _any(
    r"\b(?:dropped|dropping|ditched|abandoned|replac(?:ed|es|ing)|stop(?:ped)? using|no longer use|instead of"
    rf"|(?:switch|mov|migrat)\w* (?:[\w`.-]+ ){{0,4}}?(?:from|off|away from)) {_NAME}",
    rf"\bnot using {_NAME} any ?more",
    _REGRETTED,
    _REPLACED,
    _REMOVED,
)
_NO_NAMES = frozenset({"it", "that", "this", "them", "those", "an", "all", "old", "some", "my", "support"})

_GOING_ON = frozenset(
    re.findall(
        r"\w+",
        "y yes yep yeah n no nope ok okay sure fine good great nice perfect cool right lgtm looks sounds thanks thank"
        " you're welcome thx please go on ahead continue proceed keep going carry do it that this try again retry and"
        " now done hi hello hey bye will noted understood got",
    )
)
_FOR_ONE_FILE = re.compile(r" \S*(?:/\S*\.\w+|::)| -k ")


class GroundRule(NamedTuple):
    kind: Kind
    sentence: str
    command: str | None = None


def ground_rules(text: str, *, by_user: bool) -> Iterator[GroundRule]:
    """An agent's report of a day's work sounds like many decisions. So of its words only commands count, and what
    it calls a decision."""
    for sentence, is_listed in _sentences(text):
        if len(sentence) > _LONGEST_SENTENCE or _NOT_SETTLED.search(sentence):
            continue
        own_words = _QUOTATION.sub("quotation", sentence)
        if command := _command_in(sentence):
            if by_user or not _FOR_ONE_FILE.search(command):
                yield GroundRule("command", sentence, command)
        elif (_DECISION if by_user else _DECLARED).search(own_words):
            yield GroundRule("decision", sentence)
        elif by_user and (is_listed or _CONVENTION.search(own_words)):
            yield GroundRule("convention", sentence)


def ended_by(sentence: str) -> set[str]:
    """What a decision gives up, in lower case: "celery" for "Dropped Celery".

    A name may have several words, as "squash commits" for "Don't squash commits any more".
    """
    names = {"".join(groups) for groups in _ENDED.findall(sentence)}
    practices = {each.replace("`", "").strip() for each in _TAKEN_BACK.findall(sentence)}
    return {name.lower() for name in names | practices} - _NO_NAMES


def named_in(text: str, names: Iterable[str]) -> set[str]:
    """Those of the names from `ended_by` of which it has every word."""
    lower = text.lower()
    words = {word.rstrip(".") for word in re.findall(r"[\w./@+#-]+", lower)} | {
        *re.findall(r"[^\W_]+", lower)
    }
    return {name for name in names if words.issuperset(name.split())}


def only_goes_on(text: str) -> bool:
    """Whether it is no more than a "yes", a "thanks" or a "go ahead"."""
    return len(text) < 80 and set(re.findall(r"\w+", text.lower())) <= _GOING_ON


def _command_in(sentence: str) -> str | None:
    """One that it gives as the way to do a usual task. "Run `make test`" is only a request."""
    if not (found := _QUOTED_COMMAND.search(sentence) or _BARE_COMMAND.search(sentence)):
        return None
    around = f"{sentence[: found.start(1)]} {sentence[found.end(1) :]}"
    words = re.sub(r"^(?:please |now )?(?:re-?)?run\b", "", around, flags=re.IGNORECASE)
    is_how = _HOW_TO.search(words) and _ABOUT_A_TASK.search(sentence) and not _A_FAULT.search(around)
    return found[1].rstrip(". ") if is_how else None


def _sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Of its prose, each with whether it is in a list of rules.

    A block of one line belongs to the sentence that leads to it.
    """
    prose = _FENCED.sub(lambda block: f"\0`{block[1].strip()}`" if block[1] else "", text.replace("’", "'"))
    if len(prose) > 2 * _READ:
        prose = f"{prose[:_READ]}\n{prose[-_READ:]}"
    if lead := _FORWARDS.search(prose):  # Of several paragraphs, the last is the user's own request.
        _, *later = prose[lead.end() :].strip().split("\n\n")
        prose = "\n".join([prose[: lead.end()], *later[-1:]])
    is_listed = False
    for line in _without_output(re.sub(r"\s*\0", " ", prose).splitlines()):
        if line.strip() and not _CODE.search(line):
            is_listed = is_listed and bool(_BULLET.match(line.strip()))
            *sentences, last = _BREAK.split(_BULLET.sub("", line.strip()))
            is_heading = len(last) < _LONGEST_SENTENCE and bool(_HEADS_RULES.match(last))
            yield from ((each, is_listed) for each in (*sentences, *[last] * (not is_heading)) if each)
            is_listed |= is_heading


def _without_output(lines: list[str]) -> Iterator[str]:
    """Logs are often pasted with no fence. One reaches from the first line of a paragraph that a program printed to
    the last. A message of one line is the user's own."""
    for _, group in groupby(lines, lambda line: not line.strip()):
        paragraph = [*group]
        printed = [
            place for place, line in enumerate(paragraph) if len(lines) > 1 and _OUTPUT.match(line[:200])
        ]
        yield from paragraph[: printed[0]] + paragraph[printed[-1] + 1 :] if printed else paragraph
