import pytest

from muninn.model.errors import InvalidInput
from muninn.model.weights import PROFILES, resolve_weights
from muninn.search.ranking.signals import COEFFICIENTS, SIGNALS


@pytest.mark.parametrize("profile", PROFILES)
def test_every_signal_has_a_weight_and_every_clue_a_coefficient(profile):
    assert set(PROFILES[profile].signals) - {"theme"} == set(SIGNALS[profile])
    assert set(PROFILES[profile].confidence) == {name for names in COEFFICIENTS.values() for name in names}


def test_later_specs_override_earlier_ones():
    weights = resolve_weights({"recency": 1, "keyword": 2}, None, {"keyword": 3, "weak_below": 0.2})
    assert weights.signals == PROFILES["default"].signals | {"recency": 1, "keyword": 3}
    assert weights.weak_below == 0.2
    assert resolve_weights() == resolve_weights({"recency": 1}, "default") == PROFILES["default"]


def test_the_reference_names_are_accepted():
    weights = resolve_weights("classic", {"weight_relevance": 0.7, "decay_rate": 0.5})
    assert (weights.profile, weights.signals["relevance"], weights.decay_rate) == ("classic", 0.7, 0.5)
    assert resolve_weights({"recency": 1}, {"weight_relevance": 0.7, "decay_rate": 0.5}) == weights
    assert resolve_weights("classic", {"keyword": 1}, {"weight_recency": 0}).signals["keyword"] == 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"recncy": 1}, "Did you mean 'recency'"),
        ("clasic", "Did you mean 'classic'"),
        ({"profile": 3}, "no profile 3"),
        ({"profile": "classic", "speaker": 1}, "classic profile has no signal"),
        *(
            ({"recency": bad}, "must be a number")
            for bad in (float("nan"), float("inf"), -1, "1", True, None)
        ),
        ({"weak_below": 2}, "from 0 to 1"),
        (dict.fromkeys(PROFILES["default"].signals, 0), "above 0"),
        ([1], "not list"),
    ],
)
def test_bad_weights_are_refused(spec, message):
    with pytest.raises(InvalidInput, match=message):
        resolve_weights(spec)
