"""The link that makes the operator. Only whoever can read the server's output, or its key, has it."""

from django.utils.crypto import salted_hmac

from loops.models import User


def claim_path() -> str:
    """Empty once the install has its operator."""
    if User.objects.filter(is_superuser=True).exists():
        return ""
    return f"/setup/{salted_hmac('qloop.first-start', '', algorithm='sha256').hexdigest()[:32]}"
