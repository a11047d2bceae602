"""Masking takes passwords of plain words and bare keys, and leaves code, reports and ids alone."""

import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from muninn.model import keys
from muninn.model.settings import MaskingSettings
from muninn.text.masking import Masker

MASKER = Masker(MaskingSettings(), b"")
BASE_62, HEX = string.ascii_letters + string.digits, "0123456789abcdef"

UNCHANGED = r"""
tests pass: 1482
Pin: 2.31.0
pin 2.31.0
password: z.string().min(8)
password: Joi.string().min(8).required()
All checks pass: 1482 of 1482
pass: 1482, fail: 0
pass=120 fail=3
# pass 1482
second pass: 350ms
first pass: v2 of the parser
forward_pass = model2
num_pass=1482
tests_pass: 1482
render_pass: RenderPass2
pin numpy to 1.26.4
I pin 1234 packages
pin: 2024.1
pin torch==2.1.0
Pin: version 1001
Pin-Priority: 1001
LED_PIN = 1024
password: Optional[str] = None
password: SecretStr
password: String,
password?: string;
password: &str,
password: *const u8,
password: Vec<u8>,
Password string `json:"password"`
password VARCHAR(255) NOT NULL
password varchar2(64)
password CHAR(60)
password := r.FormValue("password")
password = sys.argv[2]
password = args.password1
password = password1
password1 = forms.CharField()
password: credentials.password2,
password: user?.password
password = b64decode(raw)
password = base64.b64decode(raw)
password = $_POST['password'];
password = $password2;
password: ${{ secrets.DB_PASSWORD }}
password = @password
password = %(password)s
password: !vault |
password: props.value
password: newValue
password: hashedValue,
password=None
password=pw
password=pwd,
password: formData.get('password')
password: 'required|min:8'
password: 'string'
PASSWORD_MIN_LENGTH = 12
min_password: 8
password: 8-64 characters
password: (v) => v.length >= 8
password: /^[a-z0-9]{8,}$/
"password": "string?",
"invalid password": AuthenticationError,
password: decodeURIComponent(url3.password)
raise ConfigError("Password should be latin-1 encodable.")
redis://[[username]:[password]]@localhost:6379/0
https://REDACTED:REDACTED@www.example.com/
gist://username:token@id/file
if you're implementing a client, pass :data:`h11.CLIENT`. If
private_key: Ed25519PrivateKey | Ed448PrivateKey
self, private_key: ed25519.Ed25519PrivateKey, f_priv: _FragList
api_key = settings.oauth2_api_key
access_token = oauth2_client.access_token
api_key: process.env.S3_KEY
secret_key = s3_secret_key
sk-ecdsa-sha2-nistp256@openssh.com
pwd = os.getcwd()
mysql -P3306 -h db
mysql --port=3306
docker run mysql -p3306:3306
docker run --name mysql -p 3306:3306
curl -u $USER:$TOKEN https://x.test
cat /etc/passwd: permission denied
passwd: files systemd
The password is regenerated on each boot
Passwords are truncated.
The password was overwritten.
My password has been revoked.
my password was phished
my password was scrambled by the update
My password is synced on every device
my password is somewhere in my notes
the password is read in at start-up
Log in with username and password combination
My password is expiring.
my password is showing as invalid
my password is pretty lame
my password is acting weird lately
My password is constantly rejected
The password is part of the URL
what is my password?
The thing is my password.
pi_3MtwBwLkdIwHu7ix28a3tqPa
chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT
resp_67ccd2bed1ec8190b14f964abc0542670bb6a6b452d3795b
commit-9fceb02d0ae598e95dc970b74767f19372d61af8
request id: acme_9fceb02d0ae598e95dc970b74767f193
job-123e4567-e89b-12d3-a456-426614174000
"integrity": "sha512-Zq3kP9xLmN2vB7cR4tY8wE1aS6dF0gH5jKuIoMnbVcXz"
dist/vendor-9fceb02d0ae598e95dc970b74767f193.js
self.size = self._calcSFNTChecksumsLengthsAndOffsets
test_AbstractSingletonProxyFactoryBean2Configuration
error code 4040 in otp.py line 1234
account_id = 123456789012
cc -O2 main.c 1234
""".strip().splitlines()

PASSWORDS = """
My password is «butterfly»
My password is «Sterling»
my password is «wicked»
my password was «twisted»
my password is «enchanted» by the way
my password is «crooked» on every site
my password is «marigold» can you reset it
my password is «marigold» right now
my password used to be «marigold»
my password is, um, «marigold»
my password is the word «marigold»
the password is «sunshine» on the router
Log in with user bob and password «marigold»
my old password was «lightning»
The wifi password is «amazing»
The password is «dragonfly».
Password: «running»
POSTGRES_PASSWORD: «sparkling»
password: «Blue_Strawberry»
my password is «butterfly» lol
my password is «butterfly» 🦋
my password is «lightning» on Netflix
my password is «tiger» because I like them
my password is «purple monkey»
my passphrase is «flying purple monkey»
my password is «Blue_Valley»
my password is «blue.falcon»
«butterfly» is my password
I use «butterfly» as my password
I changed my password to «butterfly»
user: bob, pass: «1482»
wifi pass: «hunter2»
pass: «hunter2»
DB_PASS=«1482»
password: «hunter2»,
Password=«hunter2»;User=bob
password: «MySecret99»
PIN: «4821»
""".strip().splitlines()


def masked(text):
    return MASKER.text(text)[0]


@pytest.mark.parametrize("text", UNCHANGED)
def test_code_reports_and_ids_are_unchanged(text):
    assert masked(text) == text


@pytest.mark.parametrize("marked", PASSWORDS)
def test_a_password_is_masked_whatever_word_it_is(marked):
    before, password, after = marked.replace("»", "«").split("«")
    assert masked(before + password + after) == f"{before}[PASSWORD]{after}"


def test_our_own_keys_are_masked():
    for _ in range(200):
        assert masked(f"The job uses {keys.new_secret()[1]}.") == "The job uses [API_SECRET]."


@pytest.mark.parametrize(
    ("prefix", "alphabet", "length"),
    [
        ("zorp_", BASE_62, 32),
        ("r8_", BASE_62, 37),
        ("acme_live_", BASE_62, 24),
        ("quill-v1-", HEX, 48),
        ("hvs.", BASE_62, 40),
        ("fw_", BASE_62 + "-_", 43),
        ("NRAK-", string.ascii_uppercase + string.digits, 32),
    ],
)
def test_the_keys_of_an_unknown_vendor_are_masked(prefix, alphabet, length):
    draw = random.Random(0)
    tails = ["".join(draw.choices(alphabet, k=length)) for _ in range(200)]
    kept = [tail for tail in tails if tail[:-2] in masked(f"Try `{prefix}{tail}` there")]
    assert len(kept) <= 2  # By chance a tail can read as words.


@given(
    st.lists(st.integers(0, 10**14 - 1), min_size=2, max_size=6), st.sampled_from([" ", "\n", ", ", " and "])
)
def test_each_card_of_a_list_is_masked_but_not_an_order_among_them(numbers, gap):
    cards = [f"4{number:014}{luhn.calc_check_digit(f'4{number:014}')}" for number in numbers]
    listed = gap.join(f"[CARD ending {card[-4:]}]" for card in cards)
    for other in (f", order {cards[0]}", f". {cards[0]} is my order number"):
        assert masked(gap.join(cards) + other) == listed + other
