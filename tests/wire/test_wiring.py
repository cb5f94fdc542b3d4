import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitap.wire import wiring

URL = wiring.proxy_url(1234, "secret")
variables = st.sampled_from(["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "PATH"])


@given(st.dictionaries(variables, st.text(max_size=8)))
def test_the_users_environment_can_be_restored_from_any_depth(own):
    once = own | wiring.wiring(own, URL, {"SSL_CERT_FILE": "bundle"})
    twice = once | wiring.wiring(once, URL, {"NODE_EXTRA_CA_CERTS": "ca"})
    assert wiring.unwired(once) == wiring.unwired(twice) == own


@pytest.mark.parametrize(
    "entry", ["*", ".com", "OpenAI.com", "*.openai.com", "eu.api.openai.com", "chatgpt.com:443"]
)
def test_no_proxy_keeps_all_but_what_would_bypass_pitap(entry):
    wired = wiring.wiring({"NO_PROXY": f"corp.test, {entry}", "no_proxy": "10.0.0.0/8"}, URL, {})
    assert wired["NO_PROXY"] == wired["no_proxy"] == "10.0.0.0/8,corp.test"


@given(st.text(min_size=1))
def test_the_folder_travels_in_the_user_name(folder):
    url = wiring.proxy_url(1234, "secret", folder)
    assert wiring.is_pitap_proxy(url)
    assert wiring.parse_user(url.removeprefix("http://").partition(":")[0])[1] == folder
