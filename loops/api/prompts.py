from typing import Any

from ninja import Query, Router, Schema, Status

from loops.api.base import Request, Window, list_of, listed
from loops.models import SavedPrompt
from loops.scheduling import saved_prompts

router = Router(tags=["prompts"])


class PromptIn(Schema):
    name: str
    text: str


class PromptChange(Schema):
    name: str | None = None
    text: str | None = None


class PromptOut(PromptIn):
    id: int


class TaskListText(Schema):
    text: str


@router.get("/prompts", response=list_of(PromptOut))
def list_prompts(request: Request, query: Query[Window]) -> Any:
    return listed(request.auth.all(SavedPrompt).order_by("name"), query)


@router.post("/prompts", response={201: PromptOut})
def create_prompt(request: Request, body: PromptIn) -> Any:
    """Afterwards `/NAME` works in a chat and as a task's prompt."""
    return Status(201, saved_prompts.save_prompt(request.auth, body.name, body.text))


@router.patch("/prompts/{int:prompt_id}", response=PromptOut)
def update_prompt(request: Request, prompt_id: int, body: PromptChange) -> SavedPrompt:
    prompt = request.auth.find(SavedPrompt, prompt_id)
    fields = {"name": prompt.name, "text": prompt.text} | body.model_dump(exclude_none=True)
    return saved_prompts.save_prompt(request.auth, fields["name"], fields["text"], prompt)


@router.delete("/prompts/{int:prompt_id}", response={204: None})
def delete_prompt(request: Request, prompt_id: int) -> Any:
    saved_prompts.delete_prompt(request.auth, request.auth.find(SavedPrompt, prompt_id))
    return Status(204, None)


@router.get("/task-list", response=TaskListText)
def read_task_list(request: Request) -> Any:
    """What a task with no prompt works through."""
    return {"text": request.auth.team.task_list}


@router.put("/task-list", response=TaskListText)
def replace_task_list(request: Request, body: TaskListText) -> Any:
    saved_prompts.set_task_list(request.auth, body.text)
    return {"text": request.auth.team.task_list}
