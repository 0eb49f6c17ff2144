"""What a test case keeps of its run: the input, the end of the chat, and each call with its answer."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from django.utils.translation import gettext as _

from loops.agent.tool import Arguments, ToolError
from loops.chat.scene import Floor, Scene, floors_in
from loops.errors import Refusal
from loops.models import Message, Run

Recording = dict[str, Any]
COPIED_FLOORS = 200
_NEVER_RAN = ("NOT_IMPLEMENTED", "INVALID_ARGUMENTS")  # these say nothing of what the tool would answer


def copy_of(run: Run) -> Recording:
    if not run.trace_kept:
        raise Refusal(_("This run's trace is no longer kept, so it cannot be pinned."), "trace_gone")
    event = run.events.filter(type="run_started").first()
    if not (event and run.started_at) or "scene" not in (started := event.data):
        raise Refusal(_("This run ended before it had an input, so there is nothing to replay."), "no_input")
    scene = Scene.from_trace(started)
    if scene.stored:
        window = Message.objects.filter(chat_id=scene.chat_id or 0, floor__lt=scene.length)
        floors = floors_in(window.order_by("-floor")[:COPIED_FLOORS])[::-1]
    else:
        floors = scene.recent
    return {
        "messages": [each for each in started["messages"] if each["role"] != "system"],
        "scene": started["scene"] | {"recent": [], "as_of": run.started_at.isoformat()},
        "floors": floors,
        "generation_type": run.generation_type,
        "calls": list(_calls(run)),
    }


def _calls(run: Run) -> Iterator[dict[str, Any]]:
    asked = {}
    for event in run.events.filter(type__in=("tool_call", "tool_result", "tool_error")).order_by("seq"):
        data = event.data
        if event.type == "tool_call":
            asked[data["id"]] = data["arguments"]
        elif data["name"] != "finalize" and data.get("code") not in _NEVER_RAN:
            answer: dict[str, Any] = {
                name: data[name] for name in ("result", "code", "message", "hint") if name in data
            }
            yield {"name": data["name"], "arguments": asked[data["id"]], **answer}


class CopiedScene(Scene):
    """Its last floors are copies, so later edits do not reach them. Older ones are read from the chat."""

    def search(self, needle: str, limit: int) -> list[Floor]:
        first = self.recent[0].number if self.recent and self.stored else 0
        older = Scene("", self.chat_id, first).search(needle, limit) if first else []
        return (older + Scene("", recent=self.recent, stored=False).search(needle, limit))[:limit]


def scene_of(recording: Recording) -> Scene:
    scene = CopiedScene.from_trace(deepcopy({name: recording[name] for name in ("messages", "scene")}))
    scene.recent = [Floor(*each) for each in recording["floors"]]
    return scene


def _without_stamp(request: str) -> str:
    return request.partition("\n\n")[2] if request.startswith("[Now: ") else request


def prompt_of(recording: Recording) -> str:
    return _without_stamp(recording["messages"][-1]["text"])


class Answers:
    """A call that was made several times gets its answers in their order, and then the last one again."""

    def __init__(self, calls: Iterable[dict[str, Any]] = ()) -> None:
        self._answers = defaultdict[str, deque[dict[str, Any]]](deque)
        for call in calls:
            self._answers[_key(call["name"], call["arguments"])].append(call)

    def has(self, name: str, arguments: Arguments) -> bool:
        return _key(name, arguments) in self._answers

    def give(self, name: str, arguments: Arguments) -> Any:
        waiting = self._answers[_key(name, arguments)]
        answer = waiting.popleft() if len(waiting) > 1 else waiting[0]
        if "result" not in answer:
            raise ToolError(answer["code"], answer["message"], answer.get("hint", ""))
        return answer["result"]


def _key(name: str, arguments: Arguments) -> str:
    return json.dumps([name, {key: value for key, value in arguments.items() if value is not None}], sort_keys=True)
