"""The channels on which a person is met. `text.channels` reads what they deliver, and writes for them."""

from typing import Literal, NamedTuple

Channel = Literal["voice", "whatsapp", "web", "app", "sms", "email"]
IdentifierKind = Literal["id", "phone", "whatsapp", "email", "cookie"]


class Traits(NamedTuple):
    identifier: IdentifierKind
    """What a person is known by there."""
    place: str
    """As it follows "Last seen"."""
    payload: str
    """What it delivers, in words for an error."""
    has_providers: bool = False
    """It also takes the webhooks of WhatsApp's Cloud API and of Twilio."""


CHANNELS: dict[Channel, Traits] = {
    "voice": Traits("phone", "on a call", "a transcript, a webhook, or a list of {speaker, content}", True),
    "whatsapp": Traits(
        "whatsapp", "on WhatsApp", "text, a webhook, or a list of {from, type, content, media_url}", True
    ),
    "web": Traits("cookie", "in the web chat", "text, or a list of {from, content, page_url, form_data}"),
    "app": Traits("id", "in the app", "JSON"),
    "sms": Traits("phone", "by SMS", "text, a webhook, or a list of {from, content}", True),
    "email": Traits("email", "by email", "text or an RFC 5322 message"),
}
