import pytest
from hypothesis import given
from hypothesis import strategies as st

from muninn.text.sources import canonical_source, mask_credentials, site_of


@pytest.mark.parametrize(
    "one, other",
    [
        ("https://example.com/a?x=1&y=2", "HTTP://user@WWW.Example.com.:80/%61/?y=2&utm_id=9&x=1#top"),
        ("https://example.com/a", " example.com/a "),
        ("https://bücher.example/", "https://xn--bcher-kva.example"),
        ("https://example.com/a", "<https://example.com/a?msclkid=9&_ga=2.1&gbraid=x&_hsenc=y>"),
        ("https://example.com/a", "[the post](https://example.com/b/..//a/index.html)"),
        ("https://example.com/a", "//example.com:443/a"),
        ("https://example.com/a", "https://jo:hunter2@example.com/a?X-Amz-Signature=0123456789abcdef"),
        ("https://example.com/a", "https://jo:[PASSWORD]@example.com/a?access_token=[API_SECRET]"),
        ("https://news.example.com", "News.Example.com"),
        ("https://example.co.uk/?p=1", "example.co.uk?p=1#top"),
        ("Trade  Feed", "ｔrade\u00ad feed"),
    ],
)
def test_spellings_of_one_source(one, other):
    assert canonical_source(one) == canonical_source(other)


def test_pages_differ_by_path_and_query():
    pages = [
        "https://example.com" + rest
        for rest in ("", "/a", "/A", "/a?x=1", "/a?x=2", "/a?token=ETH", "/a?ref=main", ":8080/a")
    ]
    assert len(set(map(canonical_source, pages))) == len(pages)


@pytest.mark.parametrize(
    "source, site",
    [
        ("https://a.b.example.co.uk/x", "example.co.uk"),
        ("https://jo.github.io/x", "jo.github.io"),
        ("http://192.0.2.7:8080/x", "192.0.2.7"),
        ("http://[2001:db8::1]/x", "2001:db8::1"),
        ("http://wiki/x", "wiki"),
        ("example.com", "example.com"),
        ("notes.md", None),
        ("web.search", None),
        ("jo@example.com", None),
        ("docs/notes.md", None),
    ],
)
def test_sites(source, site):
    assert site_of(source) == site


@given(st.sampled_from(["", "https://", "www."]), st.text(".:/[]%?@a1é \0", min_size=1))
def test_any_text_is_a_source_whose_spellings_share_a_site(start, rest):
    assert site_of(start + rest) == site_of(f" {start}{rest} ")


@pytest.mark.parametrize("rest", ["/view?token=", "/view?share_token=", "/?access_token=", "?secret="])
def test_a_token_that_may_name_the_page_keeps_pages_apart_and_is_not_kept(rest):
    one, other = (f"https://example.com{rest}{letter * 20}" for letter in "qz")
    stored, (found,) = mask_credentials(one, ["api_secret"])
    page = canonical_source(one)
    assert canonical_source(stored) == canonical_source(page) == page != canonical_source(other)
    assert "qq" not in stored + page + found.replacement
    assert mask_credentials(stored, ["api_secret"]) == (stored, [])
