from contextlib import suppress
from urllib.parse import urlsplit

from hypothesis import given
from hypothesis import strategies as st

from pitap.wire import redact, wiring
from pitap.wire.routes import Route

environments = st.dictionaries(st.sampled_from(wiring.NETWORK_VARIABLES), st.text(max_size=30))


@given(environments)
def test_a_route_travels_in_the_proxy_url(environ):
    route = Route.of(environ, None)
    url = wiring.proxy_url(1234, "secret", "/work", route.packed())
    assert wiring.is_pitap_proxy(url)
    password, packed = wiring.parse_password(urlsplit(url).password)
    assert (password, Route.unpack(packed)) == ("secret", route)


@given(st.text())
def test_other_text_is_a_value_error_or_nothing(text):
    with suppress(ValueError):
        assert Route.unpack(text) == Route()


def test_the_companys_password_is_never_shown():
    route = Route.of({"HTTPS_PROXY": "http://me:planted@proxy.example.test"}, None)
    url = wiring.proxy_url(1234, "secret-of-the-daemon", "/work", route.packed())
    assert "planted" not in repr(route)
    assert route.packed()[:12] not in redact.text(f"HTTPS_PROXY={url}", ["secret-of-the-daemon"])


def test_only_a_program_known_to_have_no_proxy_may_go_direct():
    assert Route.of({"HOME": "/home/me", "NO_PROXY": "localhost"}, None).may_go_direct
    assert not Route.of({"HOME": "/home/me"}, "http://proxy.example.test").may_go_direct
    assert not Route.of({"ALL_PROXY": "socks5://proxy.example.test"}, None).may_go_direct
    assert not Route.of({"HTTPS_PROXY": wiring.proxy_url(1234, "secret")}, None).may_go_direct
    assert not Route.of({}, None).may_go_direct
