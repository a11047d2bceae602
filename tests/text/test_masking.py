import json
import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from stdnum import luhn

from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.results import Masked, PiiKind
from muninn.model.settings import MaskingSettings
from muninn.text.masking import Masker
from muninn.text.masking.numbers import passes_luhn

DEFAULT = Masker(MaskingSettings(), b"key")
EVERYTHING = Masker(MaskingSettings(kinds=get_args(PiiKind)), b"key", "IN")
HASHING = Masker(MaskingSettings(kinds=get_args(PiiKind), strategy="hash"), b"key", "IN")

# What stands between « and » must be masked, and nothing else. Vendors' keys are put together here, so that
# secret scanners leave this file alone.
SECRETS = {
    "card": [
        "«4111111111111111»",
        "use «4111-1111-1111-1111» please",
        "«4111.1111.1111.1111»",
        "«4111  1111  1111  1111»",
        "«4111\xa01111\xa01111\xa01111»",
        "«4111–1111–1111–1111»",
        "«4111\n1111\n1111\n1111»",
        "«4111\u200b1111\u200b1111\u200b1111»",
        "«４１１１ １１１１ １１１１ １１１１»",
        "कार्ड «४१११ ११११ ११११ ११११»",
        "我的卡号是«4111111111111111»。",
        "«3782 822463 10005»",
        "Use this card for the order: «4111 1111 1111 1111»",
        "Use this card for the order: «4111111111111111»",
        "The card for my order is «4111111111111111»",
        "the visa on this booking was «4111111111111111»",
        "The number I used to pay for the invoice is «4111111111111111»",
        "I don't have the order number but mine is «4111111111111111»",
        "The order number is 7731 and the long number is «4111111111111111»",
        "order 402918375521, «4111111111111111»",
        "«5555 5555 5555 4444», expiry 09/28, and the three digits are «737».",
        '{"cc-csc": "«123»"}',
        "«4111/1111/1111/1111»",
        "my card is «4111, 1111, 1111, 1111»",
        "«41111111 11111111»",
        "pay with «4111 1111\n1111 1111» please",
        "«4111-1111-\r\n1111-1111»",
        "«4111 1111 1111\n1111»",
        "«4111, 1111, 1111, 1111» is my card",
        "use «5555555555554444» 12/28 «321»",
        "«4111111111111111»|04|2029|«737»",
        "«4111 1111 1111 1111» 12/27 250 dollars",
        "the security code on the back is «737»",
        "«4111 1111 1111 1111» 12/27",
        "«4111 1111 1111 1111» 2026-03-15",
        "«4111111111111111» «5555555555554444»",
        "«4111 1111 1111 1111» «5555 5555 5555 4444»",
        "row 17 «4111 1111 1111 1111»",
        "15/03/2026 «4111 1111 1111 1111»",
        "order 7731\n«4111111111111111»",
        "zip 94103 «4111 1111 1111 1111»",
        "check balance «4111 1111 1111 1111»",
        "ana,«4111111111111111»,12/27",
        "«4111111111111111»/12/27",
        "card«4111111111111111»",
        "https://shop.example/pay?cc=«4111111111111111»&x=1",
        "Pay for my order with «4111 1111 1111 1111».",
        "About the order, «4111111111111111»",
        "My card is «4111 1111 1111 1112», I think",
        "What is the limit for card «501864667909»?",
        "The card that I lost yesterday was «180000826105910»",
        "credit card no. «98745»",
        '{"cardNumber": "«1234567812345678»"}',
        "card «4111111111111111», exp 12/27, CVV «737»",
        "it's «four one one one, one one one one, one one one one, one one one one» thanks",
        "«4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1»",
        "Agent: What is your card number?\nCustomer: «1234 5678 9012 3456»",
    ],
    "bank_account": [
        "«GB82WEST12345698765432»",
        "send it to «DE89 3704 0044 0532 0130 00» today",
        "«be68 5390 0754 7034» then call me",
        "«FR14 2004 1010 0505 0001 3M02 606»",
        "«NL91-ABNA-0417-1643-00»",
        "Reference: «DE89370400440532013000»",
        "IBAN: «DE00 3704 0044 0532 0130 00» from now on",
        "My account number is «84900641324».",
        "A/C No. «50100234567890», IFSC HDFC0001234",
        "routing number «021000021», acct # «123456789»",
        "sort code «20-00-00», account «55779911»",
        "sort code «20-12-19»",
        "my accounts are «12345678» and «87654321»",
        "My bank account at Chase is «000123456789»",
    ],
    "national_id": [
        "social is «536 22 8147»",
        "SS# «536228147»",
        "«460-89-9847»",
        "SSN «460899847»",
        "my social security number is «460 89 9847»",
        "the last four of my SSN are «9847»",
        "«9847» is my ssn",
        "My SSN, if you need it, is «460899847»",
        "«2341 2341 2346»",
        "Aadhaar: «123456789012»",
        "मेरा आधार नंबर «1234 5678 9012» है",
        "«ABCPE1234F»",
        "my pan is «abcde1234f»",
        "my driver's license number is «F162823540116»",
        "passport no «K1234567»",
        "National Insurance number «QQ 12 34 56 C»",
        "CPF «123.456.789-09»",
    ],
    "otp": [
        "the code you texted me is «482 913»",
        "otp aaya «4821»",
        "backup codes: «1234-5678», «8765-4321»",
        "Your OTP is «482913».",
        "«482913» is your Acme verification code",
        "G-«482913» is your Google verification code.",
        "Your code is «4829»",
        "The verification code I got is «482 913»",
        "The OTP for your payment of Rs 2500 is «482913»",
        "The OTP for order 7731 is «482913»",
        "The code you texted me is «482913»",
        "Use code «482913» to sign in",
        "Use «482913» to verify your account",
        "Your Uber code is «4829». Never share it.",
        "2FA code: «482913»",
        "my one-time password is «5984»",
        "您的验证码是«482913»",
    ],
    "password": [
        "login admin / pass «hunter2»",
        "mysql -u root -p«S3cret99» shop",
        "sshpass -p «tiger» ssh host",
        "redis-cli -h cache -a «tiger9»",
        "| password | «Blue$ky42» |",
        "my password is «hunter2»",
        "My password is «swordfish».",
        "my password is «swordfish» and it doesn't work",
        "Password: «Tr0ub4dor&3»",
        "password:\n«Tr0ub4dor&3»",
        "**Password:** «S3cret!»",
        "The wifi password is «Sunshine!»",
        "The password for my bank is «p@ss.w0rd», keep it safe",
        "my password is «password123»",
        "my password is «$ummer2024»",
        "my password is «Blue(42)x»",
        "my password is «MyDogRex»",
        "my password is «blue_falcon»",
        'the password is "«open sesame»"',
        'the password is "«let me in»"',
        "my passphrase is «correct horse battery staple»",
        "I changed my password to «Winter2025!»",
        "I changed my password from «abc123» to «xyz789»",
        "login bob password «hunter2»",
        "«hunter2» is my password",
        "password is «bill 849»",
        "user: bob, pass: «hunter2»",
        "pwd=«hunter2»;db=main",
        "DB_PASSWORD=«s3cr3t»",
        "password = '«hunter2»'",
        '{"password": "«swordfish»", "user": "bob"}',
        "<password>«hunter2»</password>",
        "postgresql://app:«s3cr3t»@db.example.com/main",
        "mysql --password «hunter2»",
        "my PIN is «4821»",
        "my password is «hunter2» and order 7731",
        "set the password to «swordfish»",
        "My passcode is «abc123»",
        "my password is «<3cats99»",
        "my password is «swordfish» don't share it",
        "passwords are «abc123» and «def456»",
        "My Netflix password, by the way, is «hunter2»",
        "the password I use is «hunter2»",
        "spring.datasource.password=«s3cr3t»",
        "Mein Passwort ist «Sommer2024»",
        "我的密码是«abc12345»",
    ],
    "api_secret": [
        "Cookie: theme=dark; sessionid=«9f8e7d6c5b4a39281706aa»",
        f"«{'sk-' + 'proj-' + 'a1B2' * 8}»",
        f"key «{'sk_' + 'live_' + 'a1B2' * 6}».",
        f"«{'ghp_' + 'a1B2' * 9}»",
        f"«{'AKIA' + 'A1B2' * 4}»",
        f"«{'xoxb' + '-1234567890-abcdefghij'}»",
        f"«{'eyJ' + 'hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl'}»",
        "Authorization: Bearer «abc123def456ghi789»",
        "my API key is «9f8e7d6c5b4a»",
        'client_secret = "«9f8e7d6c5b4a»"',
        "API_KEY=«9f8e7d6c5b4a»",
        f'"session_token": "«{"a1B2" * 200}»"',
        "aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzzKEY»",
        "https://api.example.com/v1?token=«9f8e7d6c5b4a9f8e7d6c»&page=2",
        f"«-----BEGIN RSA {'PRIVATE'} KEY-----\n{'MIIE' * 16}\nAb==\n-----END RSA PRIVATE KEY-----» is it",
    ],
}
OPTIONAL = {
    "email": [
        "write to «asha.k+shop@mail.example.co.uk».",
        "<«josé@exämple.de»>",
        "'«o'brien@example.com»'",
        "it is «asha dot k at example dot com» thanks",
    ],
    "phone": [
        "«+91 98765 43210»",
        "«(415) 555-2671»",
        "try «28-64-66-98» first",
        "stop sending texts to «467 3395»",
        "«+46 (0)8 928 571 38»",
        "call me on «450 0840»?",
        "Phone:\n«60-56-85-91»",
        "«416 60 039» office",
        "«415-555-2671 x12»",
        "try «9876543210» after six",
        "They are not answering at «71 4233 6306»",
    ],
    "date_of_birth": [
        "DOB: «1990-03-15»",
        "I was born on «15 March 1990» in Pune",
        "I was born in Pune on «March 15, 1990».",
        "date of birth «15/03/90»",
        "My birthday is «March 15».",
    ],
}
HARMLESS = [
    "I didn't get the OTP, my number is 9876543210",
    "verification failed with code 4031",
    "mysql -u root -p shop",
    "mysql -h db -P3306 --port 3306",
    "| password | varchar(255) |",
    "| Username | Password | Role |",
    "the number on the back is 101",
    "order 402918375521, due 2026-03-15, zip 94103",
    "Order number 4111111111111111",
    "order #112-3456789-1234567",
    "tracking 9400 1118 9922 3197 4284 90",
    "The tracking number you gave me was 4539148803436467",
    "Tracking number for order 7731 is 4539148803436467",
    "I think the order number might be 4539 1488 0343 6467",
    "the invoice number is, um, 4539148803436467",
    "my order number, 4539148803436467, has not shipped",
    "orders 4539148803436467 and 4111111111111111",
    "Order numbers:\n- 4539148803436467\n- 4111111111111111",
    "4539148803436467 (order number)",
    "orderId: 4539148803436467",
    "FedEx 4539148803436467",
    "contract no. 4539148803436467",
    "I paid by card for order 4539148803436467",
    "I paid by card and my order is 4539148803436467",
    "the first three digits are 415",
    "9400 4111 1111 1111 1111 90",
    "1Z999AA10123456784",
    "IMEI 490154203237518",
    "at 1718000000006 and 1718000000000000006",
    "id 550e8400-e29b-41d4-a716-446655440000",
    "12345678-4111-1111-1111-111111111111",
    "ISBN 978-3-16-148410-0, part 123-45-6789",
    "4006381333931",
    "pi is 0.4111111111111111",
    "1234 5678 9012 3456",
    "2019 2020 2021 2022",
    "The bike shed code is 2648.",
    "The door code is 482913 and the gate PIN is 4821",
    "The code is 2648",
    "error code 500123, promo code 202420",
    "Bengaluru, PIN code 560001",
    "MG Road, Bengaluru, PIN 560001",
    "my card ending in 1111",
    "the last four digits of my card number are 1111",
    "My card was charged 1299.00 on 2026-03-15 for order 402918375521",
    "My card was charged twice for 402918375521",
    "I paid by card 2026-03-15",
    "gift card number 12345678",
    "my account 2026-03-15 statement",
    "transfer to my account 150000 dollars",
    "I added to my savings account 5000 last month",
    "I opened the bank account in 2019",
    "AWS account 123456789012, account id 99887766",
    "The OTP expires in 300 seconds",
    "The OTP never came for order 482913",
    "My passport expires 2031-04-01",
    "I forgot my password",
    "my password is wrong",
    "My password is not working.",
    "The password was changed yesterday",
    "my password is expired, please help",
    "The password is case-sensitive.",
    "The password is 12 characters long",
    "The password is hashed using bcrypt",
    "Your password is stored safely offline",
    "A good password is essential",
    "I reset my password 3 times on 2026-03-15",
    "I reset my password on iPhone15",
    "Send the password to bob2@example.com",
    "### 2. **Secure Password Storage**",
    "I need my SSN for 2024 taxes",
    "move 150000 to my account",
    "He proposed it in 1895",
    "ticket ACC-1234567",
    "The code 404123 appears in the log",
    "The secret is 2-factor-authentication",
    "username, password = auth",
    "socks5://<username>:<password>@proxy-host",
    "Passwords are salted, passwords are limited to 72 bytes",
    "**Unique Passwords**: 1Password can make them",
    "reset password ticket 12345",
    "My card was charged for order 4111111111111111",
    "password: str",
    "def login(username, password=None):",
    "password = request.form['password']",
    "connect(user=user, password=password)",
    "password = os.environ['DB_PASSWORD']",
    "const password = req.body.password;",
    "self.password = hashed",
    "if password == password2:",
    "password = db.Column(db.String(128))",
    'password: "${DB_PASSWORD}"',
    '<input type="password" name="password" id="pw1">',
    "errors = {'password': 'Password is required'}",
    'input("Password: ").strip("x")',
    "postgresql://user:password@localhost:5432/db",
    "http://localhost:8080/users/@me",
    "api_key = 'YOUR_API_KEY'",
    "api_key = config.api_key",
    "token = jwt.encode(payload, key, algorithm='HS256')",
    "The secret is patience.",
    "max_tokens = 4096",
    "a task-management-application-2024 and sk-learn",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "one, two, three, four",
]
ANSWERS = [
    ("What is your SSN?", "123456789", "[NATIONAL_ID]"),
    (
        "Thanks. May I have your name and account number, please?",
        "sure, ana 7750",
        "sure, ana [BANK_ACCOUNT]",
    ),
    ("Please enter the verification code.", "it's 482913", "it's [OTP]"),
    ("Please read me the code that we texted you.", "482913", "[OTP]"),
    ("What is your password?", "swordfish", "[PASSWORD]"),
    ("Your name and password please", "ana 4494", "ana [PASSWORD]"),
    ("What are your SSN and zip code?", "123456789, 94103", "[NATIONAL_ID], 94103"),
    ("What is your password?", "I forgot it", None),
    ("What is your password?", "no", None),
    ("Did you reset your password?", "Monday", None),
    ("What is your SSN?", "why? my order is 123456789", None),
    ("I have your SSN. What is your order number?", "123456789", None),
    ("What is your order number?", "4111111111111111", None),
    ("How much should go to your savings account?", "5000", None),
    ("When did you open your bank account?", "2019", None),
    ("What are the last four digits of your card number?", "1111", None),
]


def cases(table):
    return [(kind, marked) for kind, texts in table.items() for marked in texts]


def check(masker, kind, marked):
    masked, report = masker.text(marked.replace("«", "").replace("»", ""))
    pieces = marked.replace("»", "«").split("«")
    assert [found.kind for found in report] == [kind] * len(pieces[1::2]), masked
    pieces[1::2] = [found.replacement for found in report]
    assert masked == "".join(pieces)
    assert masker.text(masked) == (masked, [])


@pytest.mark.parametrize(("kind", "marked"), cases(SECRETS))
def test_secrets_are_masked_by_default(kind, marked):
    for masker in (DEFAULT, EVERYTHING, HASHING):
        check(masker, kind, marked)


@pytest.mark.parametrize("offset", [200, 245, 255, 500])
def test_a_secret_is_found_anywhere_in_a_long_text(offset):
    for kind, marked in cases(SECRETS):
        check(DEFAULT, kind, ("Hm, 123. " * 60)[-offset:] + marked)


@pytest.mark.parametrize(("kind", "marked"), cases(OPTIONAL))
def test_contact_details_are_masked_only_when_on(kind, marked):
    check(EVERYTHING, kind, marked)
    assert DEFAULT.text(marked.replace("«", "").replace("»", ""))[1] == []


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_looks_secret_survives(text):
    assert DEFAULT.text(text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        "order 9876543210, due 2026-03-15 at 09:30, zip 94103-1234, $1,299.00",
        "a town of 12 345 678 people, sizes 10 20 30 40 50 60",
        "the call on 15.03.2026 from 192.168.10.20, 05-03-26",
        "The office is at 1200 Main Street. git@github.com:acme/app.git logo@2x.png",
    ],
)
def test_numbers_survive_with_every_kind_on(text):
    assert EVERYTHING.text(text) == (text, [])


def test_only_the_card_is_masked_and_it_keeps_its_last_four():
    assert DEFAULT.text(
        "Card 4111 1111 1111 1111, order 402918375521, due 2026-03-15, zip 94103", "facts"
    ) == (
        "Card [CARD ending 1111], order 402918375521, due 2026-03-15, zip 94103",
        [Masked(kind="card", field="facts", replacement="[CARD ending 1111]")],
    )


@pytest.mark.parametrize(("prompt", "answer", "masked"), ANSWERS)
def test_the_question_says_what_a_bare_answer_is(prompt, answer, masked):
    assert DEFAULT.text(answer, prompt=prompt)[0] == (masked or answer)


@pytest.mark.parametrize(
    "spellings",
    [
        ["4111 1111 1111 1111", "4111-1111-1111-1111", "４１１１１１１１１１１１１１１１"],
        ["DE89 3704 0044 0532 0130 00", "de89370400440532013000"],
        ["+91 98765 43210", "098765 43210", "9876543210"],
        ["Asha@Example.com", "asha@example.com"],
        ["dob 1990-03-15", "dob 15 March 1990", "dob March 15th, 1990", "dob 15/03/1990"],
    ],
)
def test_a_hash_is_the_same_for_every_spelling(spellings):
    assert len({HASHING.text(text)[1][0].replacement for text in spellings}) == 1


def test_a_hash_depends_on_the_value_and_the_key():
    other = Masker(MaskingSettings(strategy="hash"), b"other key")
    assert HASHING.text("4111111111111111") != other.text("4111111111111111")
    assert HASHING.text("password: Abc123") != HASHING.text("password: abc123")
    with pytest.raises(InvalidInput, match="needs a key"):
        Masker(MaskingSettings(strategy="hash"), b"")


def test_metadata_is_masked_at_any_depth_and_by_its_keys():
    kept = {"order_id": 4111111111111111, "zip": "94103", "price": 12.5, "password_hint": "first pet"}
    kept |= {
        "has_password": True,
        "reset_password": "yes",
        "next": None,
        "ratio": float("nan"),
        "tokens": 512,
    }
    kept |= {
        "password_changed_at": "2026-03-15",
        "card_last4": "1111",
        "token": "cursor",
        "primary_key": "a1",
    }
    metadata = {
        "kept": kept,
        "payments": [{"n": 4111111111111111}, {"card": {"number": "1234 5678", "cvv": 737, "year": 2027}}],
        "userPassword": "let me in",
        "SSN": 123456789,
        "X-Api-Key": "abcdefgh",
        "form": [{"name": "password", "value": "swordfish"}],
        "note": "my PIN is 4821",
    }
    before = json.dumps(metadata)
    masked, report = DEFAULT.metadata(metadata)
    assert masked == {
        "kept": kept,
        "payments": [
            {"n": "[CARD ending 1111]"},
            {"card": {"number": "[CARD]", "cvv": "[CARD]", "year": 2027}},
        ],
        "userPassword": "[PASSWORD]",
        "SSN": "[NATIONAL_ID]",
        "X-Api-Key": "[API_SECRET]",
        "form": [{"name": "password", "value": "[PASSWORD]"}],
        "note": "my PIN is [PASSWORD]",
    }
    assert [found.field for found in report[:2]] == [
        "metadata.payments[0].n",
        "metadata.payments[1].card.number",
    ]
    assert json.dumps(metadata) == before
    assert DEFAULT.metadata(masked) == (masked, [])


def test_a_secret_used_as_a_key_leaks_nowhere_and_loses_no_value():
    masked, report = DEFAULT.metadata({"460-89-9847": {"pin": 4821}, "514-69-0360": "second"})
    assert list(masked.values()) == [{"pin": "[PASSWORD]"}, "second"]
    assert "9847" not in repr((masked, report))
    assert DEFAULT.metadata({"pw: hunter2": "kept"})[0] == {"pw: [PASSWORD]": "kept"}


def test_a_kind_that_is_off_is_left_alone():
    text = "card 4111111111111111, password: hunter2"
    assert Masker(MaskingSettings(kinds=()), b"").text(text) == (text, [])
    assert Masker(MaskingSettings(kinds=["password"]), b"").text(text)[0] == text.replace(
        "hunter2", "[PASSWORD]"
    )


@pytest.mark.parametrize("settings", [{"kinds": ["cards"]}, {"strategy": "drop"}, {"kind": ["card"]}])
def test_a_misspelled_policy_is_refused(settings):
    with pytest.raises(ValidationError):
        MaskingSettings(**settings)


FRAGMENTS = [text.replace("«", "").replace("»", "") for _, text in cases(SECRETS | OPTIONAL)]
FRAGMENTS += [word for text in FRAGMENTS + HARMLESS for word in text.split()] + ["İ", "\ud800", "\0", "\1"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8), st.sampled_from([" ", "", ", ", "\n"]))
def test_masking_is_idempotent(fragments, gap):
    for masker in (DEFAULT, HASHING):
        once, _ = masker.text(gap.join(fragments))
        assert masker.text(once) == (once, [])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.from_regex(r"(4[0-9]|5[1-5])[0-9]{13}", fullmatch=True), st.sampled_from(["", " ", "-"]), st.text())
def test_any_valid_card_is_masked_after_any_text(start, gap, text):
    number = start + luhn.calc_check_digit(start)
    written = gap.join(number[i : i + 4] for i in range(0, 16, 4))
    assert DEFAULT.text(f"{text}. Use {written}")[0].endswith(f"Use [CARD ending {number[-4:]}]")


def test_ordinary_text_loads_no_heavy_library():
    program = (
        "import sys; from muninn.text.masking import Masker;"
        "from muninn.model.settings.writing import MaskingSettings;"
        "Masker(MaskingSettings(), b'').text('See you at 1030 in room 210');"
        "assert not {'phonenumbers', 'presidio_analyzer'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_presidio_names_its_extra_when_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "presidio_analyzer.predefined_recognizers", None)
    with pytest.raises(Unavailable, match=r"muninn-memory\[presidio\]"):
        Masker(MaskingSettings(detector="presidio"), b"")


def test_presidio_adds_to_the_rules():
    pytest.importorskip("presidio_analyzer")
    masker = Masker(MaskingSettings(detector="presidio"), b"")
    text = "RSSMRA85T10A562S, 4111 1111 1111 1111, order 402918375521, due 2026-03-15. "
    masked = "[NATIONAL_ID], [CARD ending 1111], order 402918375521, due 2026-03-15. "
    assert masker.text(text * 60)[0] == masked * 60
    assert "RSSMRA85T10A562S" in DEFAULT.text(text)[0]
    assert masker.text(masked) == (masked, [])


@given(st.text("0123456789", min_size=12, max_size=19))
def test_the_quick_checksum_agrees_with_the_library(number):
    assert passes_luhn(number) == luhn.is_valid(number)


@pytest.mark.parametrize("before", ["order 7731 ", "7731 ", "room 12 ", "in 2024 ", "order 77310 "])
@pytest.mark.parametrize("after", ["", " thanks", " 12/27"])
def test_a_card_after_another_number(before, after):
    masked, _ = DEFAULT.text(f"{before}4539 1488 0343 6467{after}")
    assert masked.startswith(before)
    assert "1488" not in masked
