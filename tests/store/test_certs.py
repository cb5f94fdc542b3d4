import ipaddress
from datetime import timedelta

from cryptography import x509
from cryptography.hazmat.primitives import serialization

from pitap.store import certs
from pitap.store.paths import Paths


def test_the_ca_is_constrained_and_its_key_is_not_kept(tmp_path):
    paths = Paths(tmp_path, tmp_path)
    certs.ensure(paths)
    ca = x509.load_pem_x509_certificate(paths.ca.read_bytes())

    constraints = ca.extensions.get_extension_for_class(x509.NameConstraints)
    assert constraints.critical
    assert {name.value for name in constraints.value.permitted_subtrees} == {
        "api.openai.com",
        "chatgpt.com",
        "pitap.invalid",
    }
    assert {name.value for name in constraints.value.excluded_subtrees} == set(
        map(ipaddress.ip_network, ["0.0.0.0/0", "::/0"])
    )
    stored = b"".join(file.read_bytes() for file in paths.certs.iterdir())
    assert stored.count(b"BEGIN PRIVATE KEY") == 1
    assert serialization.load_pem_private_key(stored, None).public_key() != ca.public_key()
    assert {file.stat().st_mode & 0o077 for file in (paths.certs, *paths.certs.iterdir())} == {0}


def test_a_certificate_is_kept_until_it_is_damaged_or_about_to_expire(tmp_path):
    paths, issued = Paths(tmp_path, tmp_path), set()
    for replacement in (None, None, b"damaged", certs.issue(timedelta(days=29))):
        if replacement:
            certs.leaf_file(paths).write_bytes(replacement)
        assert certs.ensure(paths).read_bytes() != replacement
        issued.add(paths.ca.read_bytes())
    assert len(issued) == 3


def test_each_gateway_has_a_ca_that_can_vouch_for_it_alone(tmp_path):
    paths = Paths(tmp_path, tmp_path)
    certs.ensure(paths)
    before = paths.ca.read_bytes()
    certs.ensure_gateways(paths, ["llm.example.test", "192.0.2.7"])
    assert paths.ca.read_bytes().startswith(before)

    _, for_address, for_name = x509.load_pem_x509_certificates(paths.ca.read_bytes())
    for ca, permitted in [(for_address, {"192.0.2.7/32", "pitap.invalid"}), (for_name, {"llm.example.test"})]:
        constraints = ca.extensions.get_extension_for_class(x509.NameConstraints)
        assert constraints.critical
        assert {str(name.value) for name in constraints.value.permitted_subtrees} == permitted
    assert len(constraints.value.excluded_subtrees) == 2

    certs.ensure_gateways(paths, [])
    assert paths.ca.read_bytes() == before
    assert {file.name for file in paths.certs.iterdir()} == {"ca.pem", "leaf.pem"}
