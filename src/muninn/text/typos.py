"""Whether two short texts differ only by slips of the keyboard."""


def within_slips(a: str, b: str, allowed: int) -> bool:
    """A slip adds, drops or changes a character, or swaps two neighbours. It is quick for up to two."""
    if a == b:
        return True
    if not allowed or abs(len(a) - len(b)) > allowed:
        return False
    # Nearly all pairs end here: one slip leaves one end alone, and each takes away at most one character.
    if allowed == 1:
        end = min(len(a), len(b)) // 2 - 1
        if end > 0 and a[:end] != b[:end] and a[-end:] != b[-end:]:
            return False
    elif len(set(a).difference(b)) > allowed:
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    left = allowed - 1
    return (
        not (a and b)
        or within_slips(a[1:], b[1:], left)
        or within_slips(a[1:], b, left)
        or within_slips(a, b[1:], left)
        or (a[1::-1] == b[:2] and within_slips(a[2:], b[2:], left))
    )
