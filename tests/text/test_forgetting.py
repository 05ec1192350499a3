import pytest

from registra.text.forgetting import ascii_host, author_digest, domain_digest, forget_digests, page_digests, url_digest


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


@pytest.mark.parametrize(
    ("url", "row", "covered"),
    [
        ("https://old.reddit.com/r/tea/comments/p1/a_title/c1/?context=3", (None, None, "c1", "t3_p1"), True),
        ("https://www.reddit.com/r/tea/comments/p1/comment/c1/", (None, None, "c1", "t3_p1"), True),
        ("https://redd.it/p1", (None, None, "p1", "t3_p1"), True),
        ("https://www.reddit.com/r/tea/comments/p1/a_title/", (None, None, "c1", "t3_p1"), False),
        ("https://x.com/ana/status/1234567890123456789?s=20", (None, None, "1234567890123456789"), True),
        ("https://x.com/ana/status/12", ("https://mobile.twitter.com/user_1/status/12",), True),
        ("https://x.com/ana/status/12", (None, None, "12"), False),
        ("https://a.example/thread#post-1", ("http://www.a.example/thread/#post-1",), True),
        ("https://a.example/thread#post-1", ("https://a.example/thread",), True),
        ("https://a.example/thread#post-1", ("https://a.example/thread#post-2",), False),
        ("https://a.example/thread", ("https://a.example/thread#post-2",), True),
    ],
)
def test_a_post_is_found_by_any_of_its_addresses(url, row, covered):
    assert bool(page_digests(url) & forget_digests(*row)) is covered
