"""Chats as SillyTavern's JSON Lines: a header, then a message a line.

To store a `ChatFile` without loss, keep its `header` and each message's `foreign` (both plain JSON) and hand
them back to `write_chat`. A message's floor is its place in `messages`.
"""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from operator import attrgetter
from typing import Any, ClassVar, Literal

import orjson

from loops.errors import Refusal, TooLarge
from loops.formats.dates import read_date, write_date
from loops.formats.documents import Json, as_object, bad_field, kept_warning
from loops.formats.limits import MAX_MESSAGES
from loops.i18n import gettext as _

Role = Literal["user", "assistant", "system"]

HEADER_KEYS = frozenset({"user_name", "character_name", "character_names", "create_date", "chat_metadata"})
_MESSAGE_KEYS = frozenset({"mes", "is_user", "swipes", "send_date"})
_NOTE_DEPTH = 4
_SYSTEM_TYPES = ("narrator", "comment")
_FLAGS = {"true": True, "1": True, "false": False, "0": False, "none": False, "": False}


@dataclass(slots=True)
class Message:
    role: Role  # "system" is a narrator's line or a comment
    speaker: str
    swipes: list[str]  # every alternative, so at least one
    selected: int = 0
    hidden: bool = False  # keeps its floor, but stays out of prompts and lore scans
    sent_at: datetime | None = None
    foreign: Json = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.swipes[self.selected]


class Messages:
    """A chat's messages, each kept packed: as objects they take several times the memory."""

    _values = attrgetter(*(each.name for each in fields(Message)))

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self.speakers: dict[str, Counter[str]] = defaultdict(Counter)  # by role
        self.usual_speakers: dict[str, str] = {}  # by role, for messages that name none

    def add(self, message: Message) -> None:
        self._packed.append(pickle.dumps(self._values(message)))
        if message.speaker:
            self.speakers[message.role][message.speaker] += 1

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Message]:
        for packed in self._packed:
            message = Message(*pickle.loads(packed))  # packed by `add`, never taken from a file
            message.speaker = message.speaker or self.usual_speakers.get(message.role, "")
            yield message

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Iterable) and list(self) == list(other)


@dataclass(slots=True)
class ChatFile:
    kind: ClassVar[str] = "chat"

    name: str
    user_name: str
    character_name: str
    lorebook_name: str
    author_note: str
    author_note_depth: int
    header: Json
    messages: Messages
    warnings: list[str]

    @property
    def count(self) -> int:
        return len(self.messages)


def read_chat(records: Iterable[tuple[int, Any]], name: str, zone: tzinfo) -> ChatFile:
    """A chat from its parsed lines, each with its line number."""
    header: Json = {}
    metadata: Json = {}
    messages = Messages()
    undated: list[int] = []
    for index, (line, record) in enumerate(records):
        if len(messages) >= MAX_MESSAGES:
            raise TooLarge(_("The chat has more than %(limit)d messages. Split it up.") % {"limit": MAX_MESSAGES})
        try:
            if index == 0 and isinstance(record, dict) and _MESSAGE_KEYS.isdisjoint(record):
                header, metadata = record, as_object(record.get("chat_metadata"), "chat_metadata")
                continue
            message = _message(record, zone)
        except Refusal as error:
            raise Refusal(_("Line %(line)d: %(cause)s") % {"line": line, "cause": error.message}) from None
        messages.add(message)
        if message.sent_at is None and message.foreign.get("send_date"):
            undated.append(line)

    messages.usual_speakers = names = {
        "user": _name(header.get("user_name"), messages.speakers["user"]),
        "assistant": _name(header.get("character_name"), messages.speakers["assistant"]),
    }
    note, depth, world = (metadata.get(key) for key in ("note_prompt", "note_depth", "world_info"))
    return ChatFile(
        name=name or names["assistant"],
        user_name=names["user"],
        character_name=names["assistant"],
        lorebook_name=world if isinstance(world, str) else "",
        author_note=note if isinstance(note, str) else "",
        author_note_depth=depth if type(depth) is int and 0 <= depth <= 10_000 else _NOTE_DEPTH,
        header=header,
        messages=messages,
        warnings=_warnings(metadata, undated),
    )


def _message(record: Any, zone: tzinfo) -> Message:
    if not isinstance(record, dict) or "mes" not in record:
        raise Refusal(_("This is not a chat message, because it has no “mes” field."))
    rest = dict(record)
    text = _text(rest.pop("mes"), "mes")
    swipes, selected = _swipes(text, rest.pop("swipes", None) or [], rest.pop("swipe_id", None))
    role: Role = "assistant"
    if _flag(rest.pop("is_user", False), "is_user"):
        role = "user"
    elif isinstance(extra := rest.get("extra"), dict) and extra.get("type") in _SYSTEM_TYPES:
        role = "system"
    speaker = _text(rest.pop("name", ""), "name")
    hidden = _flag(rest.pop("is_system", False), "is_system")
    # `send_date` stays among the foreign keys: a time with no zone must go back out as it came in.
    return Message(role, speaker, swipes, selected, hidden, read_date(rest.get("send_date"), zone), rest)


def _swipes(text: str, alternatives: Any, chosen: Any) -> tuple[list[str], int]:
    if not isinstance(alternatives, list):
        raise bad_field("swipes", alternatives)
    swipes = [_text(each, "swipes") for each in alternatives]
    if isinstance(chosen, str) and chosen.isdecimal() and len(chosen) < 10:
        chosen = int(chosen)
    if isinstance(chosen, int | float) and 0 <= chosen < len(swipes):
        swipes[int(chosen)] = text  # an edit changes `mes` and leaves the swipe stale
        return swipes, int(chosen)
    if text not in swipes:
        swipes.append(text)
    return swipes, swipes.index(text)


def _text(value: Any, path: str) -> str:
    if isinstance(value, dict) and "message" in value:  # Chub
        value = value["message"]
    if value is None:
        return ""
    if isinstance(value, dict | list | bool):
        raise bad_field(path, value)
    return str(value)


def _flag(value: Any, path: str) -> bool:
    flag = value if isinstance(value, bool) else _FLAGS.get(str(value).lower())
    if flag is None:
        raise bad_field(path, value)
    return flag


def _name(stated: Any, speakers: Counter[str]) -> str:
    if isinstance(stated, str) and stated not in ("", "unused"):
        return stated
    return speakers.most_common(1)[0][0] if speakers else ""


def _warnings(metadata: Json, undated: list[int]) -> list[str]:
    idle = [key for key in ("variables", "script_injects", "scenario") if metadata.get(key)]
    if isinstance(timers := metadata.get("timedWorldInfo"), dict) and any(timers.values()):
        idle.append("timedWorldInfo")
    warnings = kept_warning(idle)
    if undated:
        warnings.append(
            _("Dates that could not be read: %(count)d, the first on line %(line)d. The messages are kept.")
            % {"count": len(undated), "line": undated[0]}
        )
    return warnings


def write_chat(
    messages: Iterable[Message],
    *,
    user_name: str = "",
    character_name: str = "",
    created_at: datetime | None = None,
    author_note: str | None = None,
    author_note_depth: int = _NOTE_DEPTH,
    header: Json | None = None,
) -> Iterator[bytes]:
    """The file, a line at a time. `header` is the one that was imported, if any; the other arguments update it."""
    head = dict(header or {})
    head["user_name"] = user_name or head.get("user_name") or "User"
    head["character_name"] = character_name or head.get("character_name") or "Assistant"
    head["chat_metadata"] = dict(head.get("chat_metadata") or {})
    if created_at:
        head.setdefault("create_date", write_date(created_at))
    if author_note is not None and (author_note or "note_prompt" in head["chat_metadata"]):
        head["chat_metadata"]["note_prompt"] = author_note
    if author_note_depth != head["chat_metadata"].get("note_depth", _NOTE_DEPTH):
        head["chat_metadata"]["note_depth"] = author_note_depth
    yield orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE)
    speakers = {"user": head["user_name"], "assistant": head["character_name"], "system": "System"}
    for message in messages:
        yield orjson.dumps(_record(message, speakers[message.role]), option=orjson.OPT_APPEND_NEWLINE)


def _record(message: Message, usual_speaker: str) -> Json:
    record: Json = {
        "name": message.speaker or usual_speaker,
        "is_user": message.role == "user",
        "is_system": message.hidden,
        "mes": message.text,
    }
    record |= {key: value for key, value in message.foreign.items() if key not in record}
    if message.sent_at:
        record.setdefault("send_date", write_date(message.sent_at))
    if message.role == "system":
        extra = record["extra"] if isinstance(record.get("extra"), dict) else {}
        if extra.get("type") not in _SYSTEM_TYPES:
            record["extra"] = extra | {"type": "narrator"}
    if len(message.swipes) > 1 or "swipe_info" in record:
        record |= {"swipes": message.swipes, "swipe_id": message.selected}
        if isinstance(info := record.get("swipe_info"), list):
            record["swipe_info"] = (info + [{"extra": {}}] * len(message.swipes))[: len(message.swipes)]
    return record
