import pytest

from registra.text.urls import canonical_url, domain_of


@pytest.mark.parametrize(
    "spelling",
    [
        "HTTPS://Example.org:443/caf%c3%a9?b=2&a=1",
        "https://example.org/café?a=1&utm_source=mail&b=2#top",
        " https://example.org/caf%C3%A9?a=1&b=2&fbclid=x ",
    ],
)
def test_spellings_of_one_address_agree(spelling):
    assert canonical_url(spelling) == "https://example.org/caf%C3%A9?a=1&b=2"


def test_what_can_change_the_page_is_kept():
    urls = ["https://example.org/a", "https://example.org/A", "https://example.org/a?p=2", "https://example.org:8/a"]
    assert [canonical_url(url) for url in urls] == urls


def test_pages_that_a_script_routes_by_fragment_stay_apart():
    assert canonical_url("https://example.org/#!/a") != canonical_url("https://example.org/#!/b")
    assert canonical_url("https://example.org/#/a") != canonical_url("https://example.org/#/b")


@pytest.mark.parametrize(
    ("url", "domain"), [("https://WWW.Example.org:8/a", "example.org"), ("http://[bad", None), ("words", None)]
)
def test_domain(url, domain):
    assert domain_of(url) == domain
