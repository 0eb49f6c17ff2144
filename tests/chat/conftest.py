import pytest

from tests.formats.files import card, encode
from tests.live import Chat


@pytest.fixture
def bring(api):
    """Imports a JSON value, or bytes, and gives the new thing's id."""

    def upload(value, **params):
        content = value if isinstance(value, bytes) else encode(value)
        return api.ok("POST", "/imports", params={"name": "file.json", **params}, content=content).json()["id"]

    return upload


@pytest.fixture
def book(bring):
    """`book({"key": ["salt"], "content": "…"}, …)`: the id of a lorebook of these entries."""
    return lambda *entries, name="World": bring({"name": name, "entries": list(entries)})


@pytest.fixture
def story(api, bring):
    """A `capsule` chat between Ann and a character with these card fields. Its model writes both parts."""

    def start(*steps, fields=None, settings=None, **data):
        plain = api.chat(*steps, **{"output": "capsule", **(settings or {})})
        given = {"profile": plain.profile, "character": bring(card(**data)), "user_name": "Ann", **(fields or {})}
        return Chat(api, api.post("/chats", **given)["id"], plain.profile, plain.model)

    return start
