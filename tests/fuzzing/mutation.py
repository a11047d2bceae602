"""Changing an input by a word or a JSON value at a time, which gets further into a parser than a byte does."""

import json
import re
from contextlib import suppress

ODD_TEXT = [
    *" \n\t\0\1\r\"'`\\/.,:;@#<>[]{}()=%-+*|\x7f\x85\xa0\u200b\u202e\ufeff\ud800İßſﬁ²٣９①十😀",
    *("", "0", "-1", "99999999999999999999", "9" * 5000, "1e999", "NaN", "0001", "9999", "\r\n", "\n\n"),
]
ODD_VALUES = [
    *(None, True, 0, -1, 1, 0.5, 2**31, 2**63 - 1, 2**63, -(2**63), 10**400, 1e308, 5e-324, float("nan")),
    *("", " ", "a", "\0", "\ud800", "a" * 600, [], {}, [[]], [None], {"": {}}, "1.1", "-1.-1.-1"),
    *("0001-01-01T00:00+23:59", "1000-01-01T00:00+23:59", "9000-12-31T23:59-23:59", "9999-12-31T23:59:59Z"),
]


def to_bytes(text):
    return text.encode(errors="surrogatepass")


def to_text(data):
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def mutated(data, seeds, chance):
    """`data` with one change. What is put in is odd, or comes from one of the seeds."""
    text, other = to_text(data), to_text(chance.choice(seeds))
    if chance.random() < 0.85:
        with suppress(ValueError, RecursionError):
            lines = text.split("\n")
            place = chance.randrange(len(lines))
            if isinstance(value := json.loads(lines[place]), dict | list):
                donor = json.loads(chance.choice(other.split("\n")))
                lines[place] = json.dumps(_changed_value(value, donor, chance))
                return to_bytes("\n".join(lines))
    return to_bytes(_changed_text(text, other, chance))


def _changed_text(text, other, chance):
    words, others = (re.findall(r"[^\W\d]+|\d+|.", each, re.DOTALL) for each in (text, other))
    start, first = chance.randint(0, len(words)), chance.randint(0, len(others))
    end = start + chance.choice([0, 0, 1, 1, 2, 8])
    choices = [[chance.choice(ODD_TEXT)], [str(chance.randrange(10 ** chance.randint(1, 6)))]]
    choices += [words[start:end] * 3, others[first : first + 1], others[first : first + 6], others[first:]]
    words[start:end] = chance.choice(choices)
    return "".join(words)


def _changed_value(value, donor, chance):
    spare = chance.choice([*_parts(donor)])
    if isinstance(value, dict | list) and value and chance.random() < 0.95:
        key = chance.choice([*value] if isinstance(value, dict) else range(len(value)))
        if (roll := chance.random()) < 0.08:
            del value[key]
        elif roll < 0.2 and isinstance(value, list):
            value.append(chance.choice([spare, value[key]]))
        elif roll < 0.2 and isinstance(spare, dict) and spare:
            value.update([chance.choice([*spare.items()])])
        else:
            value[key] = _changed_value(value[key], donor, chance)
        return value
    if isinstance(value, str) and chance.random() < 0.5:
        return to_text(mutated(to_bytes(value), [to_bytes(str(spare))], chance))
    return chance.choice([spare, [value], *chance.choices(ODD_VALUES, k=6)])


def _parts(value):
    yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(each)
