"""Which proxy and which roots a route comes to."""

import socket

import pytest

from pitap.app.hub import Hub
from pitap.backend import roots
from pitap.backend.network import Network
from pitap.proxy.dialer import Dialer, DialError
from pitap.store import codex_env
from pitap.wire.routes import Route
from tests.standin.certificates import AUTHORITY, Authority
from tests.support.fronts import socks_front

pytestmark = pytest.mark.anyio

HOST = "api.openai.com"


def route(**variables):
    return Route.of({name: str(value) for name, value in variables.items()}, None)


@pytest.mark.parametrize(
    ("variables", "chosen"),
    [
        ({"https_proxy": "a:1", "HTTPS_PROXY": "b:1"}, "https_proxy"),
        ({"HTTPS_PROXY": "", "HTTP_PROXY": "a:1", "ALL_PROXY": "b:1"}, "HTTP_PROXY"),
        ({"all_proxy": "socks5h://a"}, "all_proxy"),
    ],
)
def test_the_variables_count_in_pis_order(variables, chosen):
    assert Network(route(**variables)).proxy.variable == chosen


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("10.0.0.0/8", "10.1.2.3", "11.0.0.1"),
        ("a.test fd00::/8", "fd00::7", "fe80::1"),
        ("[::1]", "::1", "::2"),
        ("*.corp.test", "git.CORP.test", "notcorp.test"),
        ("a.test:443,b.test:8443", "a.test", "b.test"),
    ],
)
async def test_no_proxy_takes_names_ports_and_ranges(no_proxy, exempt, proxied):
    network = Network(route(HTTPS_PROXY="proxy.test:1", NO_PROXY=no_proxy))
    assert await network.proxy_for(exempt) is None
    assert await network.proxy_for(proxied) == network.proxy


async def test_a_named_proxy_is_never_given_up_but_the_daemons_is(inside, monkeypatch):
    assert await Network(route(HOME="/")).proxy_for(HOST)
    with socket.socket() as unreachable:
        unreachable.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{unreachable.getsockname()[1]}"
        monkeypatch.setenv("HTTPS_PROXY", url)
        assert await Network(route(HOME="/")).proxy_for(HOST) is None
        assert await Network(route(ALL_PROXY=url)).proxy_for(HOST)
        assert await Network().proxy_for(HOST)


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"])
async def test_a_root_counts_wherever_it_is_named_once_the_file_is_right(inside, monkeypatch, variable):
    monkeypatch.delenv("SSL_CERT_FILE")
    file = inside.root / "company.pem"
    file.write_bytes(Authority("Last year's").pem)
    way = route(HTTPS_PROXY=inside.standin.url, **{variable: file})
    async with Hub() as hub:
        dialer = Dialer(hub)
        with pytest.raises(DialError, match=r"not trusted.*NODE_EXTRA_CA_CERTS"):
            await dialer.open(HOST, 443, True, way)
        file.write_bytes("\ufeff# Société\r\n".encode() + AUTHORITY.pem.replace(b"\n", b"\r\n"))
        connection = await dialer.open(HOST, 443, True, way)
        assert connection._writer.get_extra_info("ssl_object").selected_alpn_protocol() == "http/1.1"
        connection.abort()
        # One launch's root is not another's.
        with pytest.raises(DialError, match="not trusted"):
            await dialer.open(HOST, 443, True)


def test_files_that_hold_no_root_are_named(tmp_path):
    (tmp_path / "text").write_text("no certificate")
    (tmp_path / "good").write_bytes(AUTHORITY.pem)
    files = {"SSL_CERT_FILE": "gone", "NODE_EXTRA_CA_CERTS": "text", "CODEX_CA_CERTIFICATE": "good"}
    environ = {name: str(tmp_path / file) for name, file in files.items()}
    assert roots.unusable(environ) == ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"]


async def test_a_failure_is_one_line_that_names_the_variable_and_no_password(inside, standin):
    standin.password = "right"
    async with Hub() as hub:
        with socks_front(standin) as socks:
            wrong = {
                socks.replace("invented", "planted"): "the proxy refused",
                standin.url.replace("right", "planted"): "another user name or password",
                "gopher://me:planted@127.0.0.1": "must look like",
            }
            for url, words in wrong.items():
                with pytest.raises(DialError, match=words) as failure:
                    await Dialer(hub).open(HOST, 443, True, route(ALL_PROXY=url))
                [line] = str(failure.value).splitlines()
                assert "ALL_PROXY" in line
                assert "planted" not in line


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('\ufeffexport HTTPS_PROXY="http://proxy.test"\r\n', "HTTPS_PROXY"),
        ("no_proxy=localhost,.openai.com\n", "no_proxy"),
        ("# HTTPS_PROXY=http://proxy.test\nNO_PROXY=localhost\nALL_PROXY=http://proxy.test\n", None),
    ],
)
def test_codex_clis_own_file_is_noticed_when_it_leads_around_pitap(inside, text, named):
    (inside.codex_home / ".env").write_text(text)
    if named:
        assert f"sets {named}," in codex_env.bypass()
    else:
        assert codex_env.bypass() is None
