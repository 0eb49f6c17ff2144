"""Why something outside could not be reached or used."""


class OutboundError(Exception):
    """`code` is for programs and the model; `message` names the cause and holds no secret."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
