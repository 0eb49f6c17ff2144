"""A team whose default model plays the studio's agent."""

from tests.live import until
from tests.stand_ins.model import calls, finalizes

PRICED = {"input_price": 100, "output_price": 0}  # a scripted answer then costs one credit
PROMPT = "Check the deploy."
MENDED = "Then call finalize."
MEND = calls("prompt_replace", old=PROMPT, new=f"{PROMPT} {MENDED}")


def dawdler(request):
    """An agent that searches for ever, unless its prompt says when to finalize."""
    return finalizes("The deploy is green.") if MENDED in request.system else calls("chat_search", query="deploy")


class Bench:
    def __init__(self, api):
        self.api = api
        self.model, connection = api.connect(**PRICED)
        api.patch("/team", default_connection=connection)

    def draft(self, profile=None, **body):
        return Draft(self, self.api.post("/studio/drafts", profile=profile, **body)["id"])

    def pin(self, run, **expectations):
        case = self.api.post("/studio/cases", run=run["id"])
        return self.api.patch(f"/studio/cases/{case['id']}", **expectations)

    def failing(self):
        """A chat whose profile runs out of rounds, and such a run."""
        chat = self.api.chat(then=dawdler, connection=PRICED, system_prompt=PROMPT, max_rounds=2)
        return chat, chat.ask("How is the deploy?")


class Draft:
    def __init__(self, bench, draft_id):
        self.api, self.model, self.id, self.path = bench.api, bench.model, draft_id, f"/studio/drafts/{draft_id}"

    def read(self):
        return self.api.get(self.path)

    def changes(self):
        return {each["field"]: each["after"] for each in self.read()["changes"]}

    def do(self, act, **body):
        return self.api.post(f"{self.path}/{act}", **body)

    def refused(self, act, **body):
        answer = self.api.request("POST", f"{self.path}/{act}", json=body)
        return answer.status_code, answer.json()["error"]["code"]

    def ask(self, *steps, text="Improve it."):
        self.model.add(*steps, finalizes("Changed."))
        return self.api.wait(self.do("messages", text=text)["run"])

    def set(self, field, value, **more):
        return self.ask(calls("profile_set", field=field, value=value), **more)

    def trial(self, **body):
        return self.api.wait(self.do("trials", **body)["run"])

    def table(self, replay_id):
        return until(lambda: (table := self.api.get(f"{self.path}/replays/{replay_id}"))["ended"] and table)

    def replay(self):
        return self.table(self.do("replays")["id"])

    def improved(self):
        return until(lambda: not (each := self.read()["improvement"])["running"] and each)
