import pytest

from registra.text.forgetting import ascii_host, author_digest, domain_digest, forget_digests, url_digest


@pytest.mark.parametrize(
    ("url", "covered"),
    [
        ("http://www.a.example/p/?utm_source=x#top", True),
        ("a.example/p", True),
        ("https://a.example/p?page=2", False),
        ("https://a.example/p/q", False),
    ],
)
def test_a_forgotten_url_covers_its_other_spellings_only(url, covered):
    assert (url_digest("https://a.example/p") in forget_digests(url, None)) is covered


def test_a_forgotten_domain_covers_its_subdomains_in_either_alphabet():
    forgotten = domain_digest(ascii_host("http://Café.example"))
    assert forgotten in forget_digests("https://blog.xn--caf-dma.example/p", None)
    assert forgotten not in forget_digests("https://moncafé.example/p", None)


def test_an_author_has_no_letter_case():
    assert forget_digests(None, "Some_Name") == {author_digest("some_name")}
