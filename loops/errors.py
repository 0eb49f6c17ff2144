"""Why something was not done. Pages, the API and the command line each show a refusal in their own way."""


class Refusal(Exception):
    """Bad input. The message is translated, names the cause, and says how to fix it."""

    status = 422
    code = "invalid"

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class TooFast(Refusal):
    status = 429
    code = "too_fast"
