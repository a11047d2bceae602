"""The English words for relatives, pets and the other people in someone's life."""

from typing import NamedTuple

_FAMILIES = """
    parent folks: mother mom mum mama mommy mummy, father dad papa daddy
    sibling twin: sister sis, brother bro
    child baby toddler eldest youngest: son boy, daughter girl
    spouse partner married fiance fiancee: wife, husband hubby, girlfriend, boyfriend
    grandparent: grandmother grandma granny gran nana, grandfather grandpa grandad granddad
    relative: aunt auntie, uncle, cousin, niece, nephew
    pet: dog puppy pup, cat kitten kitty, rabbit bunny, hamster, parrot, horse pony, turtle tortoise
"""
"""Each line has the general words, and then each kind of relative with its formal name first."""


class Kin(NamedTuple):
    """One kind of relative or pet, as words."""

    own: tuple[str, ...]
    general: tuple[str, ...]
    """Those that may mean it, as "parents" does a mother."""


def _kin_by_word() -> dict[str, Kin]:
    table: dict[str, Kin] = {}
    for general, members in (line.split(":") for line in _FAMILIES.strip().splitlines()):
        for own in (tuple(member.split()) for member in members.split(",")):
            table |= dict.fromkeys(own, Kin(own, tuple(general.split())))
    return table


KIN = _kin_by_word()
PETS = frozenset(word for word, kin in KIN.items() if "pet" in kin.general)
SPOUSES = frozenset({"wife", "husband", "hubby", "spouse"})
PARTNERS = frozenset({"partner", "girlfriend", "boyfriend", "fiance", "fiancee", "fiancé", "fiancée"})
GROUPS = frozenset({"parents", "kids", "children", "family"})
PROVIDERS = frozenset(
    {"boss", "manager", "supervisor", "doctor", "gp", "dentist", "therapist", "physio", "vet", "landlord"}
    | {"accountant", "lawyer", "coach", "trainer"}
)
"""A person has one of each at a time, so a new one replaces the last."""
ONE_OF_MANY = frozenset(
    {
        "friend",
        "colleague",
        "coworker",
        "neighbour",
        "neighbor",
        "roommate",
        "flatmate",
        "teacher",
        "kid",
        "child",
    }
    | {word for word, kin in KIN.items() if "relative" in kin.general}
)
"""Each mention of "my friend" may be about another person."""
RELATIONS = frozenset(KIN) | SPOUSES | PARTNERS | GROUPS | PROVIDERS | ONE_OF_MANY

# The ranker's weights were fitted with exactly the words of these two tables, so a change needs a new fit.
MENTIONS_OF_OTHERS = """
    sister brother sibling siblings mother father mom mum dad parents wife husband spouse partner married
    girlfriend boyfriend son daughter kid kids child children family cousin aunt uncle grandma grandpa
    friend friends boss colleague neighbour neighbor who
"""
FAMILY_TOPICS = """
    married: wife husband spouse wedding
    spouse: wife husband married
    partner: wife husband girlfriend boyfriend fiance fiancee
    child: son sons daughter daughters baby toddler
    sibling: brother brothers sister sisters
    parent: mother father mom mum dad
    family: wife husband son daughter brother sister mother father mom mum dad parents kids children
    pet: dog dogs puppy pup cat cats kitten hamster rabbit parrot turtle turtles
"""


def formal(word: str) -> str:
    """One word for a parent or a grandparent, so that "my mum" and "my mother" are the same subject."""
    kin = KIN.get(word.lower())
    return kin.own[0] if kin and kin.general[0].endswith("parent") else word
