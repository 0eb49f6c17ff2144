"""Secrets at rest: encrypted when qloop must send them on, hashed when it only has to recognise them."""

import base64
import hashlib
import json
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from loops.errors import Conflict


@cache
def _cipher(key: str | None = None) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(salted_hmac("qloop.sealing", "", key, algorithm="sha256").digest()))


def opens(key: str, sealed: str) -> bool:
    try:
        _cipher(key).decrypt(sealed)
    except InvalidToken:
        return False
    return True


def digest(secret: str) -> str:
    """For long random secrets, which need no salt or stretching."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Sealed[T]:
    """A model attribute NAME whose value is kept, encrypted, in the text column `sealed_NAME`."""

    def __init__(self, kind: type[T]) -> None:
        self.kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self.column = f"sealed_{name}"

    def __get__(self, row: Any, owner: type | None = None) -> T:
        if not (stored := getattr(row, self.column, "")):
            return self.kind()
        try:
            return json.loads(_cipher().decrypt(stored))
        except InvalidToken:
            message = _("A stored secret cannot be read, because the secret key has changed. Enter it again.")
            raise Conflict(message, "secret_unreadable") from None

    def __set__(self, row: Any, value: T) -> None:
        setattr(row, self.column, _cipher().encrypt(json.dumps(value).encode()).decode() if value else "")
