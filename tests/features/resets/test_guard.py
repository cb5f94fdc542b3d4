import hashlib
import json
import os
import time

import pytest

from pitap.features.resets.guard import Guard, GuardRefused
from pitap.features.resets.model import Credit
from pitap.store.paths import pi_agent_dir


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def state(**changes):
    return {
        "blockedUntilMs": 1,
        "creditHash": sha("old"),
        "attemptedCreditHashes": [sha("older"), sha("old")],
    } | changes


@pytest.fixture
def guard(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path))
    return Guard("acct", tmp_path / "own", pi_agent_dir())


def write(guard, content):
    guard.path.parent.mkdir(parents=True, exist_ok=True)
    guard.path.write_text(content if isinstance(content, str) else json.dumps(content))


def refused(guard, credit, match, **options):
    remembered = []
    with pytest.raises(GuardRefused, match=match):
        guard.reserve(credit, lambda: remembered.append(credit), **options)
    assert not remembered


def test_a_reservation_is_written_as_the_extension_writes_it(guard, tmp_path):
    before = time.time()
    guard.reserve("new", lambda: None)
    (path,) = (tmp_path / "pi-better-openai/reset-redemptions").iterdir()
    written = json.loads(path.read_text())
    assert path.name == f"{sha('acct')}.json"
    assert before + 600 <= written.pop("blockedUntilMs") / 1000 <= time.time() + 601
    assert written == {"creditHash": sha("new"), "attemptedCreditHashes": [sha("new")]}
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_the_extensions_attempts_are_honoured_and_kept(guard):
    write(guard, state(blockedUntilMs=(time.time() + 90) * 1000))
    refused(guard, "new", "less than ten minutes ago")
    write(guard, state())
    refused(guard, "older", "tried once already")
    guard.reserve("new", lambda: None)
    assert guard.read().attempted == (sha("older"), sha("old"), sha("new"))
    write(guard, {"blockedUntilMs": 1, "creditHash": sha("old")})
    refused(guard, "old", "tried once already")


def test_a_retry_passes_its_own_reservation_but_no_other(guard):
    write(guard, state(blockedUntilMs=(time.time() + 90) * 1000))
    refused(guard, "older", "less than ten minutes ago", again=True)
    guard.reserve("old", lambda: None, again=True)
    assert guard.read().blocked_until > time.time() + 500


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        '{"blockedUntilMs": 1',
        {},
        state(blockedUntilMs="1"),
        state(blockedUntilMs=True),
        state(blockedUntilMs=float("nan")),
        state(blockedUntilMs=float("-inf")),
        state(creditHash=sha("absent")),
        state(attemptedCreditHashes=None),
        state(attemptedCreditHashes=[sha("old"), "short"]),
        {"blockedUntilMs": 1, "creditHash": sha("old").upper()},
    ],
)
def test_state_that_is_not_understood_refuses_and_is_left_alone(guard, content):
    write(guard, content)
    before = guard.path.read_bytes()
    refused(guard, "new", "cannot be read")
    assert guard.path.read_bytes() == before
    assert not guard.lock.exists()


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_state_that_is_no_regular_file_refuses(guard, make):
    guard.path.parent.mkdir(parents=True)
    make(guard.path)
    refused(guard, "new", "cannot be read")


def test_a_symlink_is_followed_and_stays_one(guard, tmp_path):
    write(guard, state())
    guard.path.symlink_to(guard.path.rename(tmp_path / "elsewhere.json"))
    guard.reserve("new", lambda: None)
    assert guard.path.is_symlink()
    assert "new" in guard.read()


def test_a_lock_is_never_removed_for_its_age(guard):
    write(guard, state())
    guard.lock.touch()
    os.utime(guard.lock, (0, 0))
    refused(guard, "new", f"delete {guard.lock}")
    assert guard.lock.exists()


def test_only_a_lock_that_this_installation_left_is_taken_over(guard, tmp_path):
    signed = []
    guard.reserve("first", lambda: signed.append(guard.lock.read_bytes()))
    guard.lock.write_bytes(signed[0])
    refused(Guard("acct", tmp_path / "another", pi_agent_dir()), "first", "delete", again=True)
    assert guard.problem() is None
    guard.reserve("first", lambda: None, again=True)
    assert not guard.lock.exists()


@pytest.mark.parametrize("expires_in", [-1, 700])
def test_an_automatic_attempt_must_be_in_the_last_ten_minutes(guard, expires_in):
    credit = Credit("new", "Reset", "available", "codex_rate_limits", None, time.time() + expires_in)
    refused(guard, "new", "last ten minutes", due=credit)


def test_blank_ids_are_refused(guard):
    refused(guard, " ", "no id")
    with pytest.raises(GuardRefused):
        Guard(" ", guard.path, pi_agent_dir())
