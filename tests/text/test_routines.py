from hypothesis import given
from hypothesis import strategies as st

from muninn.model.procedures import read_routine, write_routine

TEXTS = st.lists(st.sampled_from(["a", "1. ", "2) ", " ", "\n", "\n   ", "\n\n", "先"]), min_size=1).map(
    "".join
)


@given(st.sampled_from(["release", "1. first"]), TEXTS, st.lists(TEXTS.filter(str.strip), min_size=1))
def test_a_routine_reads_back_as_it_was_written(name, description, steps):
    expected = (name, " ".join(description.split()), tuple(step.strip() for step in steps))
    assert read_routine(write_routine(name, description, steps)) == expected


def test_any_text_is_a_routine():
    assert read_routine("To restart:\n1) stop\n2) start") == ("To restart:", "", ("stop", "start"))
    assert read_routine("Just reboot") == ("Just reboot", "", ())
