import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from registra.collect.addresses import host_of, is_public, is_refusal, public_socket, requestable

NOT_PUBLIC = """127.0.0.1 127.8.9.10 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1
    255.255.255.255 198.18.0.1 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::127.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_gets_no_socket(address):
    with pytest.raises(PermissionError) as refused:
        public_socket((socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 80)))
    assert is_refusal(refused.value)


@pytest.mark.parametrize("address", ["93.184.215.14", "172.32.0.1", "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
def test_public_addresses_pass(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("given_url", "wire"),
    [
        (" HTTP://Site.Example:80#top", "http://site.example/"),
        ("https://café.example/été là?q=ça", "https://xn--caf-dma.example/%C3%A9t%C3%A9%20l%C3%A0?q=%C3%A7a"),
        ("http://site.example/open/../private/%2e%2e/x", "http://site.example/x"),
        ("http://site.example/a%2Fb?x=%26", "http://site.example/a%2Fb?x=%26"),
        ("http://site.example/caf\udce9", "http://site.example/caf%E9"),
    ],
)
def test_a_url_takes_the_form_that_goes_on_the_wire(given_url, wire):
    assert requestable(given_url) == wire


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "ftp://site.example/", "site.example", "http://", "http://me:pw@site.example/"]
)
def test_other_urls_are_refused(url):
    with pytest.raises(ValueError, match="fetched"):
        requestable(url)


@pytest.mark.parametrize("url", ["//[::1]@/x", "http://[::1]@"])
def test_misplaced_brackets_are_refused_like_any_bad_url(url):
    with pytest.raises(ValueError, match="malformed"):
        requestable(url, base="http://site.example/")


def test_ports_schemes_and_www_share_a_host():
    urls = ["http://site.example/", "https://www.site.example:8443/a", "http://site.example./?www"]
    assert set(map(host_of, urls)) == {"site.example"}
    assert host_of("http://[2001:db8::1]:80/") == "[2001:db8::1]"


@given(st.text(st.sampled_from("ab.:/@%[]?#é \r\n\\1"), max_size=20))
def test_any_redirect_is_refused_or_becomes_one_stable_line(location):
    try:
        url = requestable(location, base="http://site.example/a/b")
    except ValueError:
        return
    assert url.isascii() and url.split() == [url]
    assert requestable(url) == url
