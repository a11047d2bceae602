"""The one spelling of a source, and the site that it belongs to."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from posixpath import normpath
from typing import TYPE_CHECKING, Literal
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from muninn.model.caches import erasable_cache
from muninn.model.results import Masked
from muninn.text.terms import fold

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_TRACKING = re.compile(
    r"(?:utm|mtm|pk|mc|hsa|vero|oly)_.*|_?_hs.*|\w*clk?id|[gw]braid|gad_\w+|gclsrc|_ga|_gl|igsh(?:id)?|srsltid|mkt_tok"
    r"|ref_src|ref_url|li_fat_id|s_cid|cmpid|ncid|ocid|phpsessid|jsessionid",
    re.IGNORECASE,
)
_SECRET = "[API_SECRET]"
_CREDENTIALS: dict[Literal["password", "api_secret"], re.Pattern[str]] = {
    "password": re.compile(r"(://[^/?#:\s]*:)[^/?#\s]+(?=@)"),
    # A short value is more likely to name something, as in "?token=ETH".
    "api_secret": re.compile(
        r"([?&#](?:(?:[\w-]+[_-])?(?:token|secret|signature|credential|api[_-]?key)|sig|auth|key(?==AIza))=)"
        rf"([^&#\s<>\"']{{16,}}|{re.escape(_SECRET)})",
        re.IGNORECASE,
    ),
}
_PLACEHOLDER = re.compile(r"\[API_SECRET(?::[0-9a-f]{12})?\]", re.IGNORECASE)
_ONLY_ADMITS = re.compile(
    r"(?:access|auth|api|bearer|refresh|session|security)[_-]token=|(?:signature|sig|credential|key|client_secret)=",
    re.IGNORECASE,
)
"""Parameters that only say who may see a page. Any other, such as a plain "token", may say which page it is."""
_HAS_PATH = re.compile(r"(?:[^/?#]*//)?+[^/?#]+/[^/?#]")
_HOST = r"[\w-]+(?:\.[\w-]+)*"
# With nothing after it, only an ending that no file has tells a host from "notes.md".
_ENDING = "com|org|net|edu|gov|int|info|biz|news|io|co|eu|uk|de|fr|es|it|nl|ch|se|ru|cn|jp|kr|br|ca|au|nz|us|example"
_WITHOUT_SCHEME = re.compile(
    rf"www\.\S+|{_HOST}\.[a-z]{{2,}}(?::\d+)?/\S*|{_HOST}\.(?:{_ENDING})(?::\d+)?(?:[?#]\S*)?", re.IGNORECASE
)
_WRAPPED = re.compile(r"""<(\S+)>|"(\S+)"|'(\S+)'|`(\S+)`|\[[^]]*\]\((\S+)\)""")
_INDEX = re.compile(r"/index\.(?:html?|php)$", re.IGNORECASE)
_WEB = "https://"


def mask_credentials(source: str, kinds: Collection[str]) -> tuple[str, list[Masked]]:
    """An address without its password and its tokens. It is still the same source."""
    found: list[Masked] = []

    def hide(kind: Literal["password", "api_secret"], match: re.Match[str]) -> str:
        replacement = "[PASSWORD]" if kind == "password" else _stand_in(match)
        masked = Masked(kind=kind, field="source", replacement=replacement)
        if match[1] + replacement != match[0] and masked not in found:
            found.append(masked)
        return match[1] + replacement

    for kind, pattern in _CREDENTIALS.items():
        if kind in kinds:
            source = pattern.sub(partial(hide, kind), source)
    return source, found


def _stand_in(token: re.Match[str]) -> str:
    """A token that may name the page leaves a short digest, so that two such pages stay two sources."""
    if _PLACEHOLDER.fullmatch(value := unquote(token[2])):
        return token[2]
    if _ONLY_ADMITS.search(token[1]) and _HAS_PATH.match(token.string):
        return _SECRET
    return f"[API_SECRET:{sha256(value.encode(errors='replace')).hexdigest()[:12]}]"


@erasable_cache(1024)
def canonical_source(source: str) -> str:
    """A web address loses what does not change its page: quotes, scheme, credentials, "www.", tracking, fragment.

    Any other name loses its case, accents and spacing.
    """
    source = _CREDENTIALS["password"].sub(r"\1", mask_credentials(source.strip(), ["api_secret"])[0])
    address = wrapped[wrapped.lastindex or 0] if (wrapped := _WRAPPED.fullmatch(source)) else source
    if _WITHOUT_SCHEME.fullmatch(bare := address.removeprefix("//")):
        address = _WEB + bare
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname:
            host = parts.hostname.rstrip(".").encode("idna").decode().removeprefix("www.")
            port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
            pairs = parse_qsl(parts.query, True)
            kept = (pair for pair in pairs if pair[1] != _SECRET and not _TRACKING.fullmatch(pair[0]))
            query = urlencode(sorted(kept))
            path = _INDEX.sub("", normpath("/" + unquote(parts.path).lstrip("/"))).rstrip("/")
            place = f"[{host}]" if ":" in host else host
            return f"{_WEB}{place}{port}{path}{'?' if query else ''}{query}"
    return " ".join(fold(source).split())


@erasable_cache(1024)
def site_of(source: str) -> str | None:
    """The registered domain of a web address, as in "example.co.uk". Other sources have none."""
    with suppress(ValueError):
        if (address := canonical_source(source)).startswith(_WEB) and (host := urlsplit(address).hostname):
            numeric = host.rpartition(".")[2].isdigit()
            return host if numeric else _suffixes().privatesuffix(host) or host
    return None


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
