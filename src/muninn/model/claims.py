"""What one statement asserts, and the rules by which a later statement outdates an earlier one.

The rules see two claims at a time and no store, so validity can be computed from whichever claims survive.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from muninn.model.errors import InvalidInput
from muninn.model.normal_forms import (
    RIVALS,
    Matter,
    counted,
    entity_key,
    given_name,
    matter_of,
    phrase_key,
    taste_of,
)
from muninn.model.places import lies_in
from muninn.model.predicates import FactType, Predicate, predicate_of


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    subject: str
    predicate: str
    object: str
    type: FactType
    text: str
    """A short sentence for prompts."""
    negated: bool = False
    """The triple does not hold now. Also set for "no longer" and "used to"."""
    ended: bool = False
    """It is negated, and once held."""
    exclusive: bool = False
    """The subject has one value of this predicate at a time."""
    key: str | None = None
    """A slot named by the caller, in place of the one computed from the triple."""
    when: datetime | None = None
    """The time in the world, if the statement dates itself. It is never later than the statement."""
    entities: tuple[str, ...] = ()
    salience: float = 0.5


def make_claim(
    subject: str,
    predicate: str,
    object: str,
    *,
    type: FactType | None = None,
    negated: bool = False,
    exclusive: bool | None = None,
    key: str | None = None,
    text: str | None = None,
) -> Claim:
    """A caller's fact, spelled as given. What is not given comes from the table of known predicates."""
    subject, predicate, object = subject.strip(), predicate.strip(), object.strip()
    for name, part in (("subject", subject), ("predicate", predicate), ("object", object)):
        if not part:
            raise InvalidInput(f"A fact's {name} is empty. Give it a subject, a predicate and an object.")
    known = predicate_of(predicate)
    sentence = f"{subject} {predicate.replace('_', ' ')} {object}"
    return Claim(
        subject=subject,
        predicate=predicate,
        object=object,
        type=type or known.type,
        text=text or (f"not true: {sentence}" if negated else sentence),
        negated=negated,
        exclusive=known.exclusive if exclusive is None else exclusive,
        key=key,
        entities=(subject, object),
    )


_FULFILS = {
    "bought": ("", "buy", "get", "purchase", "order"),
    "ordered": ("", "buy", "get", "order"),
    "booked": ("", "book", "reserve"),
    "visited": ("visit", "go", "travel", "see"),
    "finished": ("finish", "complete", "read", "write", "run", "do"),
    "received": ("", "get", "receive", "have"),
}
"""The verbs of the intents that each deed meets. The empty one is that of "I want a bike"."""
_MOVES = ("to move to ", "to relocate to ")
_SHORTENED = ("lives_in", "comes_from", "born_in", "headquartered_in", "works_at")
_QUALIFIER = re.compile(r",.*| (?:corp|corporation|inc|ltd|llc|gmbh|plc)\.?$", re.IGNORECASE | re.DOTALL)
_PURPOSES = ("for ", "as ", "when ")
_SCHEDULES = ("scheduled_for", "scheduled_at")
"""There may be many meetings, so a statement of one's time is exclusive only if it says that the time has moved."""
ANY_JOB, ANY_SPOUSE, ANY_PARTNER = "their job", "their spouse", "their partner"
"""The objects of statements that end a value without naming it, such as "I quit my job"."""
_MEAT_FREE = ("vegetarian", "vegan", "pescatarian", "pescetarian")
_MEATS = ("meat", "chicken", "beef", "pork")
_PETS = ("dog", "cat", "puppy", "kitten")
ALIVE = "alive"
"""A death is the negation of ("Rex", "is", "alive")."""
_IMPLYING = (
    *("favourite_", "diet", "eats|meat", "drives", "studies_at", "partner", "spouse", "marital_status"),
    *("scheduled_", *_PETS, *(f"has|{pet}" for pet in _PETS)),
)
_CASE_TYPES = ("intent", "issue", "resolution")


def _family(claim: Claim, known: Predicate) -> str:
    if claim.exclusive:
        return "name" if known.family == "name" else "plain"
    if known.type == "intent" and claim.object.startswith(_MOVES):
        return "move"
    return "case" if claim.type in _CASE_TYPES else known.family


def _object_key(claim: Claim, known: Predicate) -> str:
    return entity_key(claim.object) if known.family == "name" else phrase_key(claim.object)


def _matter(claim: Claim) -> Matter:
    """What a claim is about. Callers may put the order in the subject: ("order 7731", "issue", "late")."""
    matter = matter_of(claim.object)
    if not matter.reference and not claim.subject.isalpha() and (named := matter_of(claim.subject)).kind:
        return matter._replace(reference=named.reference, kind=named.kind)
    return matter


def slot_of(claim: Claim) -> str:
    """The name of the small group of claims that can bear on this one. It holds user content."""
    if claim.key is not None:
        return f"key|{claim.key}"
    known, subject = predicate_of(claim.predicate), entity_key(claim.subject)
    match _family(claim, known):
        case "move":
            return f"{subject}|lives_in"
        case "count":
            return f"{subject}|{known.name}|{counted(claim.object)[1]}"
        case "taste":
            topic = taste_of(claim.object).topic
            return f"{subject}|taste|{RIVALS.get(topic, topic)}"
        case "case":
            matter = _matter(claim)
            if matter.reference:
                return f"case|#{matter.reference}"
            return (
                f"{subject}|case|{matter.thing or ('remedy' if matter.remedy else phrase_key(claim.object))}"
            )
    if claim.exclusive or known.name in _SCHEDULES:
        return f"{subject}|{known.name}"
    return f"{subject}|{known.name}|{_object_key(claim, known)}"


def value_of(claim: Claim) -> str:
    """Two claims with the same slot and value state the same fact. Events on different days are different."""
    known = predicate_of(claim.predicate)
    day = f"|{claim.when.date()}" if claim.when and claim.type == "event" else ""
    sign = "-" if claim.negated else "+"
    return f"{sign}{entity_key(claim.subject)}|{known.name}|{_object_key(claim, known)}{day}"


def distinct_claims(claims: Sequence[Claim]) -> tuple[Claim, ...]:
    """The claims, with one for each fact that several of them state."""
    if len(claims) < 2:
        return tuple(claims)
    return tuple({(slot_of(claim), value_of(claim)): claim for claim in claims}.values())


def displaces(later: Claim, earlier: Claim) -> bool:
    """Whether `later` ends `earlier`, which is in the same slot. A fact never displaces its own restatement."""
    new, old = predicate_of(later.predicate), predicate_of(earlier.predicate)
    same_object = _object_key(later, new) == _object_key(earlier, old)
    if same_object and new.name == old.name and entity_key(later.subject) == entity_key(earlier.subject):
        return later.negated != earlier.negated
    if later.key is not None:
        return not later.negated
    family = _family(earlier, old)
    if family == "move":
        place = entity_key(earlier.object.split(" ", 3)[3])
        return (
            later.exclusive and not later.negated and f"{place} ".startswith(f"{entity_key(later.object)} ")
        )
    if family == "taste":
        return _changes_taste(later, new.name, earlier, old.name)
    if family == "case":
        return _moves_case_on(later, new.name, earlier, old.name)
    if family == "count":
        return _recounts(later, earlier)
    if ends_unnamed(later) or ends_unnamed(earlier):
        return later.negated != earlier.negated
    if not later.exclusive or earlier.negated:
        return False
    if new.name == "lives_in" and lies_in(earlier.object, later.object):
        return later.negated
    if new.name == "lives_in" and lies_in(later.object, earlier.object) and not later.negated:
        return False
    # A negation ends only the value that it names, and a fuller or shorter name for a value does not replace it.
    return later.negated == (new.name in _SHORTENED and _is_short_for(later.object, earlier.object))


def compatible_group_of(claim: Claim | None) -> str | None:
    """A group of claims that never displace each other, so a slot need not compare them.

    None if the claim is in no such group.
    """
    if claim is None or _family(claim, predicate_of(claim.predicate)) in ("taste", "case", "count"):
        return None
    if claim.negated:
        return "denials"
    return "additions" if claim.key is None and not claim.exclusive else None


def may_imply(slot: str) -> bool:
    """Whether a claim of this slot can have anything `implied_by` it."""
    return slot.partition("|")[2].startswith(_IMPLYING)


def implied_by(claim: Claim) -> list[Claim]:
    """The claims of other slots that must be true while this one is. Whatever ends one of them ends this claim too."""
    name, subject, object = predicate_of(claim.predicate).name, claim.subject, claim.object
    if claim.negated:
        return []
    if name.startswith("favourite_"):
        return [make_claim(subject, "likes", object)]
    if name == "diet" and object.lower() in _MEAT_FREE:
        return [make_claim(subject, "eats", meat, negated=True) for meat in _MEATS]
    if name == "eats" and object.lower() == "meat":
        return [make_claim(subject, "diet", diet, negated=True) for diet in _MEAT_FREE]
    if name == "studies_at":
        return [make_claim(subject, "graduated_from", object, negated=True)]
    if name == "drives":
        names = [word for word in object.split() if word.istitle()]
        return [make_claim(subject, "has", car) for car in dict.fromkeys([object, "a car", *names])]
    if name in ("partner", "spouse"):
        states = ("single", "divorced", "widowed") if name == "spouse" else ("single",)
        unattached = [make_claim(subject, "marital_status", state, negated=True) for state in states]
        return [*unattached, make_claim(object, "is_a", ALIVE)]
    if name == "marital_status" and object.lower() == "single":
        nobody = ("partner", ANY_PARTNER), ("spouse", ANY_SPOUSE)
        return [make_claim(subject, *each, negated=True) for each in nobody]
    if name in _SCHEDULES:
        owner, _, occasion = subject.rpartition("'s ")
        told = (occasion, f"{occasion} was cancelled") if occasion.strip() else ()
        return [make_claim(owner or "user", "cancelled", each, negated=True) for each in told]
    if name in _PETS:
        return [make_claim(subject, "has", f"a {name} named {object}"), *_living(subject, object)]
    return _living(subject, given_name(object)) if name == "has" else []


def _living(owner: str, pet: str) -> list[Claim]:
    return [make_claim(pet, "is_a", ALIVE), make_claim(owner, "has", pet)] if pet.strip() else []


def ends_unnamed(claim: Claim) -> bool:
    """Whether the claim ends whatever value there was, without naming it."""
    return claim.negated and claim.object in (ANY_JOB, ANY_SPOUSE, ANY_PARTNER)


def _recounts(later: Claim, earlier: Claim) -> bool:
    """Whether a later count replaces an earlier one.

    "Three kids" ends "two kids" and "a kid", but "a kid" ends nothing.
    """
    now, then = counted(later.object)[0], counted(earlier.object)[0]
    names = {entity_key(given_name(claim.object)) for claim in (later, earlier)}
    if len(names - {""}) == 2 or (given_name(earlier.object) and not later.negated and now != "0"):
        return False
    if later.negated:
        return not earlier.negated and now in ("", then) and then != "0"
    if earlier.negated:
        return then in ("", now) and now != "0"
    return now != then and (bool(now) or then == "0")


def _is_short_for(one: str, other: str) -> bool:
    """Whether one name is the other without its region or legal form: "Berlin, Germany", "Acme Corp"."""
    short, full = sorted((one, other), key=len)
    return entity_key(short) == entity_key(_QUALIFIER.sub("", full))


def _changes_taste(later: Claim, new: str, earlier: Claim, old: str) -> bool:
    now, then = taste_of(later.object), taste_of(earlier.object)
    if now.topic != then.topic:
        rivals = new == old == "prefers" and now.scope in ("", then.scope)
        return rivals and not later.negated and not earlier.negated
    # Horror films say nothing of horror books, nor coffee at night of coffee.
    if now.medium and then.medium and now.medium != then.medium:
        return False
    if now.scope not in ("", then.scope) and not (later.ended and now.scope.startswith(_PURPOSES)):
        return False
    if later.negated and new == "prefers" and old == "likes" and not later.ended:
        return False  # To prefer coffee to tea is not to stop liking tea.
    if (new == "dislikes") == (old == "dislikes"):
        return later.negated != earlier.negated
    return not later.negated and not earlier.negated


def _moves_case_on(later: Claim, new: str, earlier: Claim, old: str) -> bool:
    now, then = _matter(later), _matter(earlier)
    if (now.kind and then.kind and now.kind != then.kind) or earlier.type == "event":
        return False
    remedies = bool(now.remedy and then.remedy)
    # Sharing an order's number is not enough: its invoice settles nothing about its refund.
    same_thing = now.thing == then.thing and entity_key(later.subject) == entity_key(earlier.subject)
    if later.negated or earlier.negated:
        same_request = now.remedy == then.remedy and (remedies or (same_thing and now.action == then.action))
        return later.negated != earlier.negated and later.type == earlier.type and same_request
    match later.type, earlier.type:
        case "intent", "intent":
            return remedies and now.remedy != then.remedy
        case "issue", "resolution":
            return old == "resolved"
        case "resolution", "issue":
            return new != "received" or bool(now.remedy) or (same_thing and _undelivered(earlier))
        case "resolution", "intent" if then.remedy:
            return remedies or new in ("resolved", "cancelled", "returned")
        case "resolution", "intent" if new != "received":
            return same_thing or (new == "resolved" and bool(now.reference))
        case (("resolution" | "event"), "intent"):
            return same_thing and not then.remedy and then.action in _FULFILS.get(new, ())
    return False


def _undelivered(issue: Claim) -> bool:
    return any(
        sign in issue.object
        for sign in ("late", "delayed", "missing", "lost", "arrive", "receive", "deliver")
    )


# The things that the graph names, and the types that it allows.


ENTITY_TYPES = ("fact", "preference", "person", "event", "concept", "identity", "profile")
RELATION_TYPES = ("knows", "prefers", "related_to", "caused_by", "part_of", "depends_on")
ANY_TYPE = "*"
USER = "user"
"""Who "I" is when no speaker is named. In a person's memory, it is that person."""
MAX_CONNECTIONS = 100


def named(name: str) -> str:
    """Whom a caller means by a name."""
    return USER if name.strip().lower() in ("i", "me") else name.strip()


@dataclass(frozen=True, slots=True)
class Entity:
    """What makes a record an entity. The record's content is the name, and then what is known of it."""

    name: str
    type: str = "fact"
    aliases: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The key of the entity's record.

        A record from before punctuation counted in names, as in ".NET", has another.
        """
        return f"entity:{entity_key(self.name)}"

    def content(self, value: str) -> str:
        return f"{self.name}: {value}" if value else self.name

    def value(self, content: str) -> str:
        return "" if content == self.name else content.removeprefix(f"{self.name}: ")
