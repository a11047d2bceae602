"""The words that say what a number is, and the shapes that such a number has. Only tables live here.

Phrases are separated by commas. They match without regard to case, spaces or punctuation, so "card number"
is also `cardNumber` and `card_number`. The longest phrase wins, so "gift card" is not a "card".
"""

import re
from dataclasses import dataclass
from functools import cached_property

from muninn.model.results import PiiKind
from muninn.text.masking.view import PAD

_END = r"(?![a-z\d]|[-./:]\d|,\d{3}\b)"


@dataclass(frozen=True)
class Cue:
    kind: PiiKind | None
    """None for things that look like secrets and must survive."""
    phrases: str
    named: str = ""
    """The shape of a value that the phrase names, as in "my SSN is 1234"."""
    nearby: str = ""
    """The stricter shape of a value that only shares a sentence with the phrase."""
    needs: str = ""
    """A pattern that must also occur near the value."""
    unless: str = ""
    """A pattern that must not."""
    lengthy: bool = False
    """Whether a harmless thing can be as long as a card, and so pass a checksum by chance."""

    @cached_property
    def named_shape(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.named or '(?!)'}){_END}")

    @cached_property
    def nearby_shape(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.nearby or '(?!)'}){_END}")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def digits(least: int, most: int) -> str:
    """So many digits: unbroken, or in groups that are all set apart by spaces or all by marks."""
    gaps = (rf"(?:{PAD}{{1,12}}| {{1,2}}| - |\r?\n(?=\d{{4}}))?", "[.-]?")
    grouped = [rf"\d(?:{gap}\d){{{least - 1},{most - 1}}}" for gap in gaps]
    return "|".join([rf"\d{{{min(max(least, 8), most)},{most}}}", *grouped])


def code(least: int, most: int) -> str:
    """So many letters and digits, with at least three digits among them."""
    return rf"(?=(?:[a-z]{{0,{most}}}\d){{3}})[a-z\d]{{{least},{most}}}"


def numbered(things: str) -> str:
    """Each thing followed by each way to write "number"."""
    return ",".join(
        f"{thing} {word}" for thing in things.split(",") for word in ("number", "no", "num", "nr")
    )


_SSN = r"\d{3}(?P<gap>[ .-]?)\d\d(?P=gap)\d{4}"
_PHONE = (
    rf"(?:\+ ?)?(?:\(\+?\d{{1,4}}\)[ .-]?)?"
    rf"(?:\d{{10,15}}|\d(?:(?:[ ./-]|{PAD}{{1,12}}| ?\(\d{{1,4}}\) ?)?\d){{5,14}})"
)
EXTENSION = r"(?: ?(?:x|ext\.?) ?\d{1,6})?"
PHONE = _PHONE + EXTENSION
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
NUMERIC_DATE = r"(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d"
_DATE_WITH_YEAR = (
    rf"{NUMERIC_DATE}|\d\d?[-/.]\d\d?[-/.]\d\d|{_DAY}[ -]?(?:of )?{_MONTH},?[ -]?\d{{4}}"
    rf"|{_MONTH} (?:the )?{_DAY},? \d{{4}}|\d{{4}}年\d\d?月\d\d?日"
)
_DATE = (
    rf"{_DATE_WITH_YEAR}|\d{{8}}|\d\d? \d\d? \d{{4}}|\d\d?/\d\d?|{_DAY} (?:of )?{_MONTH}(?<!\.)"
    rf"|{_MONTH} (?:the )?{_DAY}(?<!\.)"
)
MONTH_BEFORE = re.compile(rf"\b{_MONTH} (?:the )?\Z")
SPACED_ID = r"[a-z]{2} \d\d \d\d \d\d [a-d]"
"""A British National Insurance number."""

_INDIAN_POSTCODE = (
    r"\b(?:address|road|rd|street|lane|nagar|colony|sector|district|city|state|india|deliver\w*|ship\w*)\b"
    r"[\s\S]*\bpin\W*(?:is )?\d{3} ?\d{3}\b"
)
_NO_VERSION = r"(?!\d+\.\d)"
"""To pin a package is to fix its version, and no PIN has a dot."""
_CARDS = "credit card, debit card, bank card, payment card, atm card, card, cc"
_ACCOUNTS = "account, acct, acc, a c, bank, bank account, checking account, savings account"
_OTHER_CARDS = (
    "gift card, library card, loyalty card, membership card, member card, rewards card, sim card, sd card,"
    "graphics card, memory card, boarding card, key card, travel card, business card, trello card"
)
_PAPERS = "po, quote, contract, meter, delivery, shipping, return, refund, membership, loyalty"
_OTHER_ACCOUNTS = "aws account, user account, service account, ad account, ads account, ledger account"

CUES = (
    Cue("card", numbered(_CARDS), digits(4, 19), digits(13, 19)),
    Cue(
        "card",
        f"""{_CARDS}, cards, ccn, visa, master card, amex, american express, maestro, rupay, diners, jcb,
        unionpay, tarjeta, carte, carte bancaire, cartão, carta, karte, kreditkarte, kartennummer,
        kreditkartennummer, карта, карты, कार्ड, 卡号, 信用卡, 银行卡, カード番号, 카드번호""",
        digits(12, 19),
        r"\d{4}(?:[ -]?\d{4}){3}(?! \d\d)",
    ),
    Cue("card", "c v v, cvc, csc, cvn, cvv 2, cvc 2, card verification value, card code", digits(3, 4)),
    Cue("card", "on the back, back of the card, back of my card", digits(3, 3), needs=r"\b(?:code|digits)\b"),
    Cue("card", "three digits, 3 digits, three numbers", digits(3, 3), needs=r"\b(?:card|expir|back\b)"),
    Cue(
        "bank_account",
        f"""{numbered(_ACCOUNTS)}, kontonummer, número de cuenta, numero de cuenta, numéro de compte,
        número da conta, खाता संख्या,
        खाता नंबर, 银行账号, 口座番号, 계좌번호""",
        f"{digits(4, 20)}|{code(8, 34)}",
        digits(9, 18),
    ),
    Cue(
        "bank_account",
        "bank account, checking account, savings account, current account, bank details",
        digits(5, 20),
        digits(9, 18),
    ),
    Cue(
        "bank_account",
        "account, accounts, checking, acct, acc, a c, konto, cuenta, compte, conta",
        digits(6, 20),
        unless=r"\bacct?-\d",
    ),
    Cue("bank_account", "routing, aba, sort code, bsb, clabe, transit number", digits(5, 18)),
    Cue(
        "bank_account",
        "iban",
        r"[a-z]{2}\d\d(?:[a-z\d]{8,30}|(?: (?=[a-z]{0,3}\d|[a-z]{4} \d)[a-z\d]{1,4}){3,8})",
    ),
    Cue(
        "national_id",
        "s s n, ssns, ssn id, social security, ss number, ss no, my social, your social, the social, itin",
        rf"{_SSN}|(?:[x*]{{3}}-?[x*]{{2}}-?)\d{{4}}|{digits(4, 12)}",
        _SSN,
    ),
    Cue(
        "national_id",
        "aadhaar, aadhar, adhaar, adhar, uidai, aadhaar id, aadhaar card, aadhar card, आधार",
        digits(4, 16),
        digits(12, 12),
    ),
    Cue(
        "national_id",
        "pan, pan card, permanent account number, पैन",
        r"[a-z]{5} ?\d{4} ?[a-z]",
        r"[a-z]{5}\d{4}[a-z]",
    ),
    Cue("national_id", "my id, government id, social, ss", _SSN),
    Cue("card", "pan, primary account number, card id", digits(13, 19)),
    Cue(
        "national_id",
        """national id, national identity, national identification, national insurance, ni number, nino,
        social insurance, sin number, my sin, tax id, taxpayer id, tax file number, tfn, tin number, id card,
        identity card, passport, driver's license, driver's licence, driver license, driver licence,
        driving licence, driving license, voter id, nric, cpf, dni, curp, bsn, pesel, personnummer,
        steuer id, codice fiscale, 身份证, マイナンバー, 주민등록번호""",
        rf"{digits(6, 18)}|{code(6, 20)}|[a-z]\d{{2,4}}(?:-\d{{2,5}}){{2,4}}|{SPACED_ID}",
    ),
    Cue(
        "otp",
        """o t p, totp, one time code, one time password, one time passcode, one time pin, verification code,
        verification pin, verify code, authentication code, auth code, authenticator code, security code,
        login code, log in code, sign in code, 2 fa, 2 fa code, mfa, mfa code, two factor code, sms code,
        reset code, recovery code, recovery codes, backup code, backup codes, digit code,
        código de verificación, codigo de verificacion,
        código de verificação, code de vérification, bestätigungscode, sicherheitscode, код подтверждения,
        ओटीपी, 验证码, 認証コード, 確認コード, 인증번호""",
        rf"\d{{4,10}}|{digits(3, 10)}|{code(5, 10)}",
        r"\d{6}|\d{3} \d{3}",
    ),
    Cue(
        "otp", "to verify, to log in, to sign in, to authenticate", digits(4, 8), needs=r"\b(?:use|enter) \d"
    ),
    Cue("otp", "sms says, text says, sms said, text said", digits(6, 6)),
    Cue("otp", "your code", digits(4, 8)),
    Cue("otp", "the code, my code", digits(6, 6), needs=r"code(?: is| was|[:?])"),
    Cue(
        "otp",
        "code, the code, my code, confirmation code, access code",
        digits(4, 8),
        r"\d{6}",
        needs=r"\b(?:texted|sms|verif|authenticat|(?:log|sign)[ -]?in\b|(?:not|n't|never) share|(?:you|they) "
        r"(?:just )?sent|i (?:just )?(?:got|received)|(?:expires in|valid for) \d+ min)",
        unless=r"\b(?:fail\w*|exit\w*|error|returned) with code\b",
    ),
    Cue("password", "mpin, tpin, atm pin, card pin, upi pin, my pin, passcode, geheimzahl", digits(4, 8)),
    Cue("password", "pin", _NO_VERSION + f"(?:{digits(4, 8)})", unless=_INDIAN_POSTCODE),
    Cue("password", "pin code", digits(4, 5)),  # Six digits make it an Indian postcode.
    Cue(
        "phone",
        """phone, telephone, tel, ph, mobile, mob, cell, cellphone, landline, fax, whatsapp, contact, call,
        calling, called, dial, text me, ring me, reach me, reached, my number, your number, his number,
        her number, their number, new number, answering, message, messages, text, texts,
        sms, voicemail, telefon, teléfono, telefono, téléphone, telefone,
        handy, телефон, फोन, मोबाइल, 电话, 手机, 電話, 전화""",
        PHONE,
        rf"(?=(?:\D{{0,2}}\d){{7}}){PHONE}",
    ),
    Cue("phone", "office, desk, home, work", PHONE, needs=r"(?:office|desk|home|work):|\d[ -]\(?[odhw]"),
    Cue(
        "date_of_birth",
        """date of birth, birth date, d o b, born, birth day, bday, geburtsdatum, geboren, fecha de nacimiento,
        date de naissance, data de nascimento, дата рождения, जन्म तिथि, 出生日期, 生日, 生年月日, 생년월일""",
        _DATE,
    ),
    Cue("date_of_birth", "date of birth, d o b, born", nearby=_DATE_WITH_YEAR),
    Cue(
        None,
        f"""order, orders, invoice, receipt, tracking, track, shipment, parcel, package, consignment, awb,
        waybill, booking, reservation, confirmation, ticket, case, claim, policy, reference, ref, transaction,
        txn, utr, serial, imei, iccid, isbn, ean, upc, gtin, barcode, sku, part, model, item, product, id,
        ids, uuid, timestamp, epoch, seed, hash, coupon, voucher, tracking code, order code, product code,
        booking code, promo code, discount code, pedido, commande, bestellung, bestellnummer, 订单, 注文番号,
        order id, tracking id, rma, return label, fedex, dhl, usps, sendungsnummer, suivi, seguimiento,
        {numbered(_PAPERS)},
        {_OTHER_CARDS}, {_OTHER_ACCOUNTS}, {numbered(_OTHER_CARDS)}, {numbered(_OTHER_ACCOUNTS)}""",
        lengthy=True,
    ),
    Cue(
        None,
        """version, build, port, flight, room, zip, zip code, post code, postal code, post office, po box,
        amount, balance, limit, total, price, error, error code, status code, door, gate, shed, locker,
        door code, gate code, shed code, alarm code, door pin, gate pin, door passcode, gate passcode,
        door security code, gate security code, gpio pin, led pin, i pin, we pin, to pin""",
    ),
)

LINKS = words(
    """is was are were s be would will should it its that this number numbers no num nr nbr code value
    digits the a my your our his her their new old correct full just now as follows here ist lautet es est é
    c hai है नंबर номер"""
)
"""Words that may stand between a phrase and the value that it names."""

MORE_LINKS = LINKS | words(
    """to me us him them on at for of card again actually please sir um uh i got received sent you read
    reads texted emailed messaged they came aaya aya mila"""
)
"""Words that may also stand there when the phrase names a secret."""

NUMBER = words("number numbers no num nr id ids code")
COPULAS = words("is was are were be")
HEDGES = words("um uh probably maybe")
OBJECT_OF = re.compile(r"\b(?:for|on|of|with|against)(?: (?:my|the|this|that|your|our))? \w+\Z")
PAYING = words("card cards visa mastercard amex pay pays paying paid payment charge charged use used using")
ASIDE_ENDS = NUMBER | COPULAS | PAYING | words("and but so or not it its this here mine one digits")
"""After one of these, as in "no order number but mine is", a sentence may speak of another number."""

LAST_FOUR = re.compile(r"\b(?:last|final)[ _]?(?:4|four)(?: digits?)?|\bend(?:s|ing)(?: in| with)?")
"""A card's last four digits are what redaction keeps, so they are no secret."""

QUANTITY_BEFORE = re.compile(r"(?:[$€£¥₹]|\b(?:rs\.?|inr|usd|eur|gbp)) ?\Z")
YEAR = re.compile(r"\b(?:in|for|of|on) (?:19|20)\d\d\Z")
QUANTITY_AFTER = re.compile(
    r" ?(?:[%$€£¥₹]|(?:dollars?|bucks|euros?|pounds|rupees?|rs|usd|eur|gbp|inr|yen|times|points|miles|km|kg|"
    r"ms|seconds|minutes|hours|days|years|bytes|bits|characters|users|people|followers|requests|lines|rows)\b)"
)

REQUEST = re.compile(
    r"\b(?:what(?:'s|s| is| are| was)|which|enter|type|provide|give|tell|share|send|confirm|verify|"
    r"read|repeat|state|need|(?:may|can|could) i (?:please )?(?:have|get|know|take)|help me with)\b"
    r"|^\W*(?:\w+: )?(?:and |now )?(?:your |the )?(?:[\w'-]+ ){0,3}[\w-]+(?:,? please\W*|[?:]\s*)$|\?\s*$"
)
"""A sentence that asks for something."""
OTHER_REQUEST = re.compile(r"\b(?:when|why|(?:what|which) (?:year|day|time)|how (?:much|many|long|old))\b")
"""A request for something other than the thing that it mentions."""
