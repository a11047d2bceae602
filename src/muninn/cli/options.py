"""The options that commands share. Each is declared here once, and may stand before or after the command."""

from inspect import Parameter
from typing import Annotated, Any, NamedTuple

from typer import Option


class Shared(NamedTuple):
    flags: tuple[str, ...]
    metavar: str | None
    """None for a switch."""
    help: str

    def parameter(self, name: str) -> Parameter:
        option = Option(*self.flags, metavar=self.metavar, help=self.help, show_default=False)
        annotation: Any = Annotated[str | None, option] if self.metavar else Annotated[bool, option]
        default = None if self.metavar else False
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


STORE = {
    "url": Shared(
        ("--url",),
        "URL",
        "A file, PostgreSQL or a server. Default: MUNINN_URL, else your data folder.",
    ),
    "api_key": Shared(
        ("--api-key",), "KEY", "For a server. Default: MUNINN_API_KEY, which others cannot see."
    ),
    "api_key_file": Shared(("--api-key-file",), "FILE", "The same, from a file."),
    "tenant": Shared(("--tenant",), "NAME", "The tenant to work in, apart from all others."),
    "agent": Shared(("--agent",), "NAME", "The agent to act as."),
}
PERSON = {
    "person": Shared(("--person",), "ID", "Work in a person's memory, by your id for them."),
    "phone": Shared(("--phone",), "NUMBER", "The same, by phone number."),
    "whatsapp": Shared(("--whatsapp",), "ID", "The same, by WhatsApp id."),
    "email": Shared(("--email",), "ADDRESS", "The same, by email address."),
    "cookie": Shared(("--cookie",), "VALUE", "The same, by cookie."),
}
ALWAYS = {
    "config": Shared(("--config",), "FILE", "The muninn.toml to read."),
    "json": Shared(("--json",), None, "Print the result as JSON."),
    "debug": Shared(("--debug",), None, "Show the traceback of an error."),
}
SHARED = STORE | PERSON | ALWAYS
