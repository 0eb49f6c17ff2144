import time

from channels.layers import InMemoryChannelLayer


class LocalLayer(InMemoryChannelLayer):
    """The in-process channel layer. Its expiry sweep walks every socket, so it runs once a second, not per message."""

    swept_at = 0.0

    def _clean_expired(self) -> None:
        if time.monotonic() - self.swept_at > 1:
            self.swept_at = time.monotonic()
            super()._clean_expired()
