"""Names the cause of an error status, for HTTP calls and WebSocket handshakes alike."""

import re
import time
from collections.abc import Mapping

from pitap.backend import errors
from pitap.backend.credentials import Credential
from pitap.util.fields import member, name, number, parse_object, text
from pitap.util.text import format_duration, one_line
from pitap.wire import redact
from pitap.wire.hosts import LOGIN_NAMES

_LONGEST_QUOTE = 500
_ABOUT_REGION = re.compile(r"region|residency", re.IGNORECASE)
_ABOUT_LOGIN = re.compile(r"token|expired|sign(ing)? in|log in|^\s*$|unauthori[sz]ed", re.IGNORECASE)


def error_for(
    host: str,
    credential: Credential,
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    quote: bool = True,
) -> errors.BackendError:
    """The error for an answer whose status is not 2xx.

    Header names must be in lower case. Without `quote`, none of the service's own text is kept.
    """
    readable = redact.body(body, [credential.secret]).decode(errors="replace")
    document = parse_object(readable.encode())
    error = member(document, "error") or member(document, "detail")
    code = name(error.get("code")) or name(error.get("type"))
    is_page = "html" in headers.get("content-type", "").lower() or readable.lstrip().startswith("<")
    said = ""
    if quote and document:
        said = _message_in(document, error)
    elif quote and not is_page:
        said = readable
    answered = _describe(host, status, code, said)
    login_name = LOGIN_NAMES[credential.login] if credential.login else "key"
    remedy = f"the {login_name}: {credential.how_to_renew}"

    kind: type[errors.BackendError] = errors.Rejected
    advice = ""
    if headers.get("cf-mitigated", "").lower() == "challenge" or (status == 403 and is_page):
        kind = errors.EdgeBlocked
        answered = f"Cloudflare blocked the request to {host} with a challenge ({status})."
        advice = "This is not a login problem. Try again later, or from another network."
    elif status in (401, 403) and _is_regional(credential, status, code, readable):
        kind = errors.RegionRefused
        advice = _regional_advice(credential)
    elif status == 401:
        kind = errors.LoginExpired
        advice = f"It no longer accepts {remedy}."
    elif status == 403:
        advice = f"If this account should have access, renew {remedy}."
    elif status == 429:
        kind = errors.LimitReached
        advice = _when_to_return(error, headers, code)
    elif status >= 500:
        advice = "Try again later."
    elif status < 400:
        advice = "pitap follows no redirects with a login."
    message = f"{answered} {advice}".rstrip()
    return kind(message, status=status, code=code, headers=headers, error=error if quote else None)


def _message_in(document: Mapping[str, object], error: Mapping[str, object]) -> str:
    places = (error.get("message"), document.get("error"), document.get("message"), document.get("detail"))
    return next(filter(None, map(text, places)), "")


def _describe(host: str, status: int, code: str | None, said: str) -> str:
    sentence = f"{host} answered {status}"
    if code:
        sentence += f" ({code})"
    quoted = one_line(said)[:_LONGEST_QUOTE].rstrip(".")
    if quoted:
        sentence += f": {quoted}"
    return f"{sentence}."


def _is_regional(credential: Credential, status: int, code: str | None, body: str) -> bool:
    """Whether the service objects to where the call comes from, which it has no one code for."""
    if _ABOUT_REGION.search(body):
        return True
    is_pinned = credential.claims.residency is not None
    return is_pinned and status == 401 and not code and not _ABOUT_LOGIN.search(body)


def _regional_advice(credential: Credential) -> str:
    region = credential.claims.residency
    pinned = f"The workspace is pinned to the region `{region}`. " if region else ""
    return f"{pinned}This is not a login problem. Check which region your network or VPN leaves from."


def _when_to_return(error: Mapping[str, object], headers: Mapping[str, str], code: str | None) -> str:
    if code and code.startswith("subscription_sharing"):
        return "See https://chatgpt.com/settings/usage."
    if code in ("insufficient_quota", "usage_not_included"):
        return "Check the account's plan and billing."
    resets_at = number(error.get("resets_at"))
    wait = number(error.get("resets_in_seconds")) or (resets_at and resets_at - time.time())
    wait = wait or number(headers.get("retry-after"))
    if wait and wait > 0:
        return f"The limit resets in {format_duration(wait)}."
    return "Try again later."
