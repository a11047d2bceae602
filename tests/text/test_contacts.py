import subprocess
import sys
from typing import get_args

import phonenumbers
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.model.channels import CHANNELS, Channel
from muninn.model.errors import InvalidInput
from muninn.text.contacts import Identifier, parse_identifier

ASHA = Identifier("phone", "+919876543210")


@pytest.mark.parametrize("kind", ["phone", "whatsapp"])
@pytest.mark.parametrize("region", [None, "US"])
@pytest.mark.parametrize(
    "value",
    [
        "+91 98765 43210",
        "(+91) 98765-43210",
        "+91 (0) 98765 43210",
        "\u202a+91\xa098765\u201143210\u202c",
        "＋９１９８７６５４３２１０",
        "+९१ ९८७६५ ४३२१०",
        "919876543210@s.whatsapp.net",
        "919876543210:12@s.whatsapp.net",
        "919876543210.0:3@s.whatsapp.net",
        "919876543210@c.us",
        "WhatsApp:+919876543210",
        "whatsapp:919876543210",
        "wa:919876543210",
        "WA:+91 98765 43210",
        "https://wa.me/919876543210",
        "tel:+91-98765-43210",
        "tel:%2B919876543210",
        "tel:9876543210;phone-context=+91",
        "sip:+919876543210@example.com;user=phone",
    ],
)
def test_one_number_is_one_identifier(kind, value, region):
    assert parse_identifier(kind, value, region) == ASHA


@pytest.mark.parametrize("region", [None, "IN", "US"])
def test_a_bare_whatsapp_id_has_its_country_code(region):
    assert parse_identifier("whatsapp", "919876543210", region) == ASHA


@pytest.mark.parametrize("kind", ["phone", "whatsapp"])
@pytest.mark.parametrize("value", ["98765 43210", "9876543210", "09876543210", "00919876543210"])
def test_a_national_number_needs_the_region(kind, value):
    assert parse_identifier(kind, value, "in") == ASHA
    with pytest.raises(InvalidInput, match=r"people\.region"):
        parse_identifier(kind, value, None)


@pytest.mark.parametrize(
    ("wa_id", "phone"), [("5215512345678", "+52 55 1234 5678"), ("551187654321", "+55 11 98765-4321")]
)
def test_whatsapp_ids_from_before_a_renumbering_meet_todays_number(wa_id, phone):
    assert parse_identifier("whatsapp", wa_id) == parse_identifier("phone", phone)


def test_extensions_are_different_people():
    assert parse_identifier("phone", "+1 415 555 2671 ext. 12").value == "+14155552671;ext=12"
    assert parse_identifier("phone", "tel:+14155552671;ext=13").value == "+14155552671;ext=13"


def test_a_whatsapp_id_that_is_no_number_stays_one():
    assert parse_identifier("whatsapp", "919876543210:4@lid") == Identifier("whatsapp", "919876543210@lid")


def test_mailboxes_ignore_case_but_not_dots_or_tags():
    same = ["asha@example.com", " Asha@Example.COM ", "mailto:asha@example.com", "Rao, A <asha@example.com>"]
    assert {parse_identifier("email", value).value for value in same} == {"asha@example.com"}
    assert parse_identifier("email", "a@köln.de") == parse_identifier("email", "a@xn--kln-sna.de")
    differ = ["ab@strasse.de", "a.b@strasse.de", "ab+x@strasse.de", "ab@straße.de"]
    assert len({parse_identifier("email", value) for value in differ}) == len(differ)


@pytest.mark.parametrize("kind", ["id", "cookie"])
def test_app_ids_and_cookies_are_exact(kind):
    values = ["jo-ann", "jo_ann", "Jo", "jo", "jo%", "jo ", "ｊｏ", "+919876543210"]
    assert [parse_identifier(kind, value) for value in values] == [
        Identifier(kind, value) for value in values
    ]


def test_each_channel_has_its_kind():
    assert set(CHANNELS) == set(get_args(Channel))
    kinds = {channel: traits.identifier for channel, traits in CHANNELS.items()}
    assert {parse_identifier(kinds[each], "+91 98765 43210") for each in ("voice", "sms", "whatsapp")} == {
        ASHA
    }
    assert [kinds[each] for each in ("email", "web", "app")] == ["email", "cookie", "id"]


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("whatsapp", "120363025246125888@g.us", "group"),
        ("whatsapp", "919876543210-1600000000@g.us", "group"),
        ("whatsapp", "status@broadcast", "group"),
        ("whatsapp", "919876543210@example.com", "ends in"),
        ("phone", "anonymous", "not a whole"),
        ("phone", "+91 98", "not a whole"),
        ("phone", "555 2671", "not a whole"),
        ("phone", "+14155552671 / +14155552672", "not a whole"),
        ("phone", 919876543210, "as text"),
        ("email", "asha", "one address"),
        ("email", "a@example.com, b@example.com", "one address"),
        ("email", "a@example.com, B <b@example.com>", "one address"),
        ("email", "a@example..com", "one address"),
        ("id", " ", "empty"),
        ("id", "a\0b", "control"),
        ("cookie", "x" * 513, "at most 512"),
        ("mail", "a@example.com", "Did you mean 'email'"),
    ],
)
def test_what_names_no_one_person_is_refused(kind, value, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_identifier(kind, value, "US")


def test_an_unknown_region_is_named():
    with pytest.raises(InvalidInput, match=r"people\.region: 'UK'"):
        parse_identifier("phone", "020 7946 0958", "UK")


def test_every_countrys_mobile_number_is_one_person_on_phone_and_whatsapp():
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        if number := phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE):
            national = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            wa_id = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)[1:]
            assert parse_identifier("phone", national, region) == parse_identifier("whatsapp", wa_id), region


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["phone", "whatsapp", "email"]),
    st.lists(
        st.sampled_from(["+1", "415", "5552671", " ", "x", "@", "lid", "a.b", "é", "tel:", ";"]), max_size=6
    ),
)
def test_a_canonical_identifier_parses_to_itself(kind, pieces):
    try:
        identifier = parse_identifier(kind, "".join(pieces), "US")
    except InvalidInput:
        return
    assert parse_identifier(identifier.kind, identifier.value) == identifier


def test_an_app_id_does_not_load_phonenumbers():
    program = (
        "import sys; from muninn.text.contacts import parse_identifier; parse_identifier('id', 'jo');"
        "assert 'phonenumbers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
