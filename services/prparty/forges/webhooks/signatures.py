"""Whether a delivery comes from the forge. The route names the forge, since Gitea sends GitHub's headers too."""

import base64
import hmac
import time
from collections.abc import Mapping

from prparty.forges.settings import Kind

_SIGNING_KEY = "whsec_"
_FRESH_SECONDS = 300


def is_genuine(kind: Kind, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    if kind == Kind.GITLAB:
        if secret.startswith(_SIGNING_KEY):
            return _is_signed_by_gitlab(secret, headers, body)
        return _same(headers.get("x-gitlab-token", ""), secret)
    digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
    if kind == Kind.GITHUB:
        return _same(headers.get("x-hub-signature-256", ""), f"sha256={digest}")
    return _same(headers.get("x-forgejo-signature") or headers.get("x-gitea-signature", ""), digest)


def _is_signed_by_gitlab(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    sent_at = headers.get("webhook-timestamp", "")
    try:
        key = base64.b64decode(secret.removeprefix(_SIGNING_KEY))
        is_fresh = abs(time.time() - int(sent_at)) <= _FRESH_SECONDS
    except (ValueError, OverflowError):
        return False
    digest = hmac.digest(key, f"{headers.get('webhook-id', '')}.{sent_at}.".encode() + body, "sha256")
    expected = f"v1,{base64.b64encode(digest).decode()}"
    return is_fresh and any(_same(given, expected) for given in headers.get("webhook-signature", "").split())


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
