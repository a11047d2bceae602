import pytest
from fuzzing.mutation import mutated
from fuzzing.properties import PROPERTIES
from hypothesis import given, settings
from hypothesis import strategies as st

WITH_A_STORE = {"files", "exports", "calls", "cursors", "walrus"}


@pytest.mark.parametrize("name", PROPERTIES)
def test_the_property_holds_of_changed_seeds(name):
    check, seeds = PROPERTIES[name]
    for seed in seeds:
        check(seed)

    @settings(max_examples=15 if name in WITH_A_STORE else 100)
    @given(st.sampled_from(seeds), st.integers(1, 4), st.randoms(use_true_random=True))
    def holds(data, changes, chance):
        for _ in range(changes):
            data = mutated(data, seeds, chance)
        check(data)

    holds()
