import json
from datetime import timedelta

import pytest

from pitap.store import certs
from tests.standin import CODEX, BadCertificate, Status, logins

pytestmark = pytest.mark.e2e


def examine(world, *arguments, env=None):
    result = world.pitap("doctor", "--json", *arguments, env=env, check=False)
    findings = json.loads(result.stdout)
    failures = {found["check"]: found for found in findings if found["state"] == "fail"}
    assert result.returncode == bool(failures)
    return findings, failures


def test_a_sound_installation_passes_without_a_request(world, standin):
    world.quiet()
    findings, failures = examine(world, env=world.start())
    assert failures == {}
    assert {found["check"] for found in findings if found["state"] == "ok"} >= {
        *("daemon", "settings", "ledger", "certificates", "pi", "logins"),
        *("proxy variables", "company proxy", "extensions"),
    }
    assert standin.requests == []


def test_each_failure_comes_with_its_fix(world, standin):
    world.quiet()
    wiring = world.start()
    world.logout()
    world.pi_settings(packages=["npm:@monotykamary/pi-better-openai"])
    (world.pitap_home / "certs/leaf.pem").write_bytes(certs.issue(timedelta(days=3)))
    standin.fail_connect(BadCertificate(), times=None)
    (old_pi := world.root / "pi").write_text("#!/bin/sh\necho 0.74.2\n")
    old_pi.chmod(0o755)

    _, failures = examine(
        world, env=wiring | {"no_proxy": "chatgpt.com", "PATH": f"{world.root}:{world.env['PATH']}"}
    )

    fixes = {
        "certificates": "pitap restart",
        "pi": "npm install",
        "logins": "/login openai-codex",
        "proxy variables": "pitap env",
        "company proxy": "SSL_CERT_FILE",
        "extensions": "pi-better-openai",
    }
    assert set(failures) == set(fixes)
    assert all(fix in failures[check]["fix"] for check, fix in fixes.items()), failures


def test_an_empty_lower_case_variable_is_noticed(world):
    _, failures = examine(world, env=world.start() | {"https_proxy": ""})
    assert "bypasses pitap" in failures["proxy variables"]["detail"]


def test_broken_settings_do_not_hide_the_other_checks(world):
    world.pitap_home.mkdir()
    (world.pitap_home / "settings.toml").write_text("tier = \n")
    findings, failures = examine(world)
    assert "line 1" in failures["settings"]["detail"]
    assert any(found["check"] == "pi" and found["state"] == "ok" for found in findings)


def test_the_live_report_only_reads_and_holds_nothing_personal(world, standin):
    findings, failures = examine(world, "--live")
    assert failures == {}
    assert {(request.method, request.path.rpartition("/")[2]) for request in standin.requests} == {
        ("GET", "usage"),
        ("GET", "rate-limit-reset-credits"),
        ("GET", "models"),
    }
    assert "used_percent" in json.dumps(findings)

    standin.fail("/wham/usage", Status.error(403, "dev@example.test may not", code="forbidden"))
    report = world.pitap("doctor", "--live", check=False).stdout
    assert "403, forbidden" in report
    for personal in ("example.test", logins.ACCOUNT, world.tokens[CODEX], str(world.root)):
        assert personal not in report + json.dumps(findings)
