"""Readers of what follows a verb. Each gives the facts of its clause, or none if the words don't fit."""

from collections.abc import Callable

from muninn.text.extraction.objects import attributes, cases, changes, profiles, reading, tastes
from muninn.text.extraction.objects.reading import Clause, Finding, Subject
from muninn.text.extraction.verbs import Reader

__all__ = ["READERS", "Clause", "Finding", "Subject"]

READERS: dict[Reader, Callable[[Clause], list[Finding]]] = {
    "action": cases.read_action,
    "attribute": attributes.read_attribute,
    "belief": tastes.read_belief,
    "change": profiles.read_change,
    "contact": attributes.read_contact,
    "death": changes.read_death,
    "departure": changes.read_departure,
    "diet": profiles.read_diet,
    "doing": changes.read_doing,
    "dwelling": profiles.read_dwelling,
    "ellipsis": tastes.read_ellipsis,
    "employer": profiles.read_employer,
    "esteem": tastes.read_esteem,
    "habit": reading.read_habit,
    "identity": profiles.read_identity,
    "keeping": cases.read_keeping,
    "lapse": tastes.read_lapse,
    "leaving": changes.read_leaving,
    "liked": tastes.read_liked,
    "marriage": changes.read_marriage,
    "matter": cases.read_matter,
    "mention": tastes.read_mention,
    "name": reading.read_name,
    "occupation": profiles.read_occupation,
    "opinion": tastes.read_opinion,
    "parting": changes.read_parting,
    "place": profiles.read_place,
    "possession": reading.read_possession,
    "post": profiles.read_post,
    "pronoun": tastes.read_pronoun,
    "redress": cases.read_redress,
    "remedy": cases.read_remedy,
    "request": cases.read_request,
    "role": attributes.read_role,
    "setting": attributes.read_setting,
    "shift": tastes.read_shift,
    "spending": reading.read_spending,
    "state": cases.read_state,
    "taste": tastes.read_taste,
    "thing": reading.read_thing,
    "title": reading.read_title,
    "tool": reading.read_tool,
    "verdict": tastes.read_verdict,
    "waning": tastes.read_waning,
    "wish": cases.read_wish,
}
