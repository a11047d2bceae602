from itertools import product

from editdistpy import damerau_osa

from muninn.model.normal_forms import within_slips


def test_it_agrees_with_a_library_on_all_short_words():
    words = ["".join(letters) for length in range(5) for letters in product("abc", repeat=length)]
    words += ["19900315", "19903015", "1990315", "19900316", "91900315", "20900316", "119900315"]
    for a, b in product(words, repeat=2):
        distance = damerau_osa.distance(a, b, 9)
        assert [within_slips(a, b, allowed) for allowed in (0, 1, 2)] == [distance <= n for n in (0, 1, 2)]
