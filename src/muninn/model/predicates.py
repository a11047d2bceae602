"""The predicates that Muninn knows, so that callers' facts and extracted ones meet."""

import re
from typing import Literal, NamedTuple

FactType = Literal["event", "intent", "profile", "preference", "issue", "resolution"]
Family = Literal["plain", "name", "count", "taste", "case"]
"""How objects are compared: as common nouns, as names, or by the thing that is counted, liked or being dealt with."""


class Predicate(NamedTuple):
    name: str
    type: FactType
    exclusive: bool
    """Whether a subject has one value at a time."""
    family: Family
    synonyms: tuple[str, ...]


def _group(type: FactType, exclusive: bool, family: Family, *rows: str) -> list[Predicate]:
    """Make predicates from a table, in which each row is a name and then its synonyms."""
    return [Predicate(name, type, exclusive, family, tuple(rest)) for name, *rest in map(str.split, rows)]


PREDICATES: tuple[Predicate, ...] = (
    *_group(
        "profile",
        True,
        "name",
        "name named called full_name",
        "nickname goes_by preferred_name",
        "lives_in live_in living_in lives resides_in based_in moved_to relocated_to home home_city residence"
        " city city_of_residence current_location",
        "comes_from is_from hometown home_town",
        "born_in birthplace place_of_birth",
        "works_at work_at working_at works_for work_for employed_by employed_at employer workplace company",
        "studies_at study_at",
        "spouse married_to wife husband",
        "partner girlfriend boyfriend fiance fiancee dating engaged_to",
        "mother mom mum",
        "father dad",
        "doctor gp",
        "assigned_to reassigned_to assignee",
        "manager boss supervisor reports_to managed_by",
        "address home_address",
        "email email_address e_mail",
        "phone mobile cell cell_phone mobile_phone telephone",
        "phone_number mobile_number cell_number cell_phone_number mobile_phone_number contact_number"
        " telephone_number",
        "birthday birth_date birthdate date_of_birth born_on",
        "time_zone timezone",
        "headquartered_in headquarters",
        "ceo",
    ),
    *_group(
        "profile",
        True,
        "plain",
        "works_as work_as occupation job job_title profession role position",
        "age aged years_old",
        "diet dietary_preference follows_diet",
        "marital_status relationship_status",
        "drives drive car vehicle",
        "pronouns",
        "deadline due due_date due_on",
        "budget",
        "status",
    ),
    *_group(
        "profile",
        False,
        "plain",
        "uses use using",
        "speaks speak",
        "studies study learning learns",
        "works_on work_on working_on",
        "allergic_to allergy allergies",
        "is_a is_an is",
        "plays play",
    ),
    *_group("profile", False, "count", "has have owns own"),
    *_group("event", False, "plain", "scheduled_for", "scheduled_at"),
    *_group("preference", False, "plain", "eats eat", "drinks drink"),
    *_group(
        "preference",
        False,
        "taste",
        "likes like loves love enjoys enjoy adores fan_of interested_in",
        "prefers prefer preference",
        "dislikes dislike hates hate detests does_not_like",
    ),
    *_group(
        "intent",
        False,
        "case",
        "wants want needs need requests requested asked_for would_like",
        "plans plan intends goal",
    ),
    *_group("issue", False, "case", "issue problem reports reported complains_about complained_about"),
    *_group(
        "resolution",
        False,
        "case",
        "resolved resolution fixed solved",
        "accepted agreed_to",
        "received",
        "cancelled canceled",
        "returned",
    ),
    *_group("event", False, "case", "bought purchased", "ordered", "booked", "visited", "finished completed"),
    *_group("event", False, "plain", "attended", "met", "watched", "read", "event"),
)

_BY_SPELLING = {spelling: known for known in PREDICATES for spelling in (known.name, *known.synonyms)}
_SEPARATORS = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")
_AUXILIARY = re.compile(r"(?:is|has|was|now|currently|current)_(?:an?_)?")
_SINGLE = re.compile(
    r"(?:locker|lock|door|gate|alarm|garage|safe|entry|zip|postal)_code"
    r"|(?:shoe|shirt|dress|clothing|ring|team)_size"
    r"|(?:passport|locker|desk|flat|apartment)_number"
    r"|(?:(?:home|billing|shipping|delivery|postal|mailing)_)?address"
    r"|(?:(?:annual|monthly)_)?(?:salary|rent)|height|weight|username|surname|gym|bank|dentist|landlord"
)
"""Attributes that have one value at a time, such as "locker_code". An "order_number" is one of many."""


def predicate_of(name: str) -> Predicate:
    """What is known of a predicate, however it is spelled: "lives in", "LIVES_IN" and "livesIn" are one.

    An unknown predicate is multi-valued, but for a favourite or a single attribute.
    """
    if known := _BY_SPELLING.get(name):
        return known
    spelling = _SEPARATORS.sub("_", name.strip()).casefold()
    lead = _AUXILIARY.match(spelling)
    bare = spelling[lead.end() :] if lead else spelling
    if known := _BY_SPELLING.get(spelling) or _BY_SPELLING.get(bare):
        return known
    if bare.startswith(("favorite_", "favourite_", "fav_", "fave_", "preferred_")):
        kind = bare.partition("_")[2].replace("color", "colour").replace("movie", "film")
        return Predicate(f"favourite_{kind}", "preference", True, "plain", ())
    if _SINGLE.fullmatch(bare):
        return Predicate(bare, "profile", True, "plain", ())
    return Predicate(spelling, "profile", False, "plain", ())
