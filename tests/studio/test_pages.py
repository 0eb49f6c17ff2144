from tests.stand_ins.model import calls


def test_every_page_of_a_draft_is_its_authors_alone(bench, api, pages):
    chat, failed = bench.failing()
    mine, theirs = pages(api), pages(api.colleague())
    here = mine.post("/studio/new", data={"run": failed["id"]}).headers["location"]
    assert here in mine.get("/studio").text and here not in theirs.get("/studio").text
    for tail in ("", "/try", "/replay", "/apply", "/improve"):
        assert (mine.get(here + tail).status_code, theirs.get(here + tail).status_code) == (200, 404)
    for tail in ("messages", "drop", "undo", "merge", "apply", "stop", "discard", "trials", "replays", "improve"):
        assert theirs.post(f"{here}/{tail}").status_code == 404
    assert pages(api.colleague("viewer")).post("/studio/new", data={"profile": chat.profile}).status_code == 403


def test_opening_the_studio_again_goes_on_with_the_open_draft_of_that_profile(bench, api, pages):
    chat, failed = bench.failing()
    draft, client = bench.draft(chat.profile), pages(api)
    api.patch(f"/profiles/{chat.profile}", max_rounds=3)
    assert client.post("/studio/new", data={"run": failed["id"]}).headers["location"] == f"/studio/{draft.id}"
    assert (draft.read()["based_on"], draft.read()["newer_version"]) == (2, None)
    draft.set("max_rounds", 5)
    api.patch(f"/profiles/{chat.profile}", max_rounds=4)
    client.post("/studio/new", data={"profile": chat.profile})
    assert (draft.changes(), len(api.items("/studio/drafts"))) == ({"max_rounds": 5}, 1)
    assert "Merge with the newer version" in client.post(f"/studio/{draft.id}/apply").text


def test_the_merge_dialog_takes_a_side_for_each_field_that_both_changed(bench, api, pages):
    chat = api.chat()
    draft, client = bench.draft(chat.profile), pages(api)
    draft.ask(
        calls("profile_set", field="max_rounds", value=5) + calls("profile_set", field="system_prompt", value="<b>Mine")
    )
    api.patch(f"/profiles/{chat.profile}", max_rounds=30, system_prompt="Theirs")
    path = f"/studio/{draft.id}/merge"
    assert "&lt;b&gt;Mine" in client.get(path).text
    assert client.post(path, data={"version": 2, "max_rounds": "theirs", "system_prompt": "mine"}).status_code == 204
    assert draft.changes() == {"system_prompt": "<b>Mine"}


def test_expectations_are_edited_on_the_page_that_a_pin_leads_to(bench, api, pages):
    chat, failed = bench.failing()
    client = pages(api)
    assert "How is the deploy?" in client.post("/studio/pin", data={"run": failed["id"]}, follow_redirects=True).text
    (case,) = api.items("/studio/cases", profile=chat.profile)
    path = f"/studio/cases/{case['id']}"
    refused = client.post(path, data={"contains": "green", "max_rounds": 99})
    assert refused.status_code == 422 and "green" in refused.text and "Use 50 or less." in refused.text
    client.post(path, data={"contains": "green\r\n\r\nlive ", "avoids": ["notify"]})
    expected = api.items("/studio/cases", profile=chat.profile)[0]["expectations"]
    assert (expected["contains"], expected["avoids"], expected["completes"]) == (["green", "live"], ["notify"], False)
