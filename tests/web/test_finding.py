import lxml.html

from loops.models import Character
from loops.web.library.picker import MOST_SHOWN
from tests.formats.files import card, encode
from tests.library.doors import book, form_in, upload


def texts(answer, selector):
    return [" ".join(each.text_content().split()) for each in lxml.html.fromstring(answer.text).cssselect(selector)]


def test_every_editor_holds_back_a_save_over_someone_elses_change(api, pages):
    chat, client = api.chat(), pages(api)
    chat.ask()
    message = api.items(f"{chat.path}/messages")[0]["id"]
    node = f"{chat.path}/memory/{api.post(f'{chat.path}/memory', title='Oath')['id']}"
    preset, lorebook = f"/presets/{api.post('/presets', name='P')['id']}", f"/lorebooks/{upload(api, book())['id']}"
    for page, route, field in (
        (preset, preset, "opening"),
        (lorebook, lorebook, "description"),
        (node, node, "text"),
        (f"{chat.path}/settings", chat.path, "persona"),
        (f"{chat.path}/messages/{message}/edit", f"{chat.path}/messages/0", "text"),
    ):
        mine = form_in(client.get(page), field) | {field: "mine"}
        api.patch(route, **{field: "theirs"})
        held = client.post(page, data=mine)
        assert (held.status_code, "Someone changed this" in held.text) == (422, True), page
        assert form_in(client.get(page), field)[field] == ["theirs"]
        assert client.post(page, data=form_in(held, field)).status_code < 400
        assert form_in(client.get(page), field)[field] == ["mine"]


def test_a_long_list_of_choices_is_cut_keeps_what_is_chosen_and_can_be_searched(api, pages):
    names = [f"Cast {number:02}" for number in range(50)] + ["Élise", "Zed"]
    *_, elise, zed = Character.objects.bulk_create(Character(team=api.actor.team, name=name) for name in names)
    client, chat = pages(api), api.post("/chats", character=zed.pk)["id"]
    options = texts(client.get(f"/chats/{chat}/settings"), "[name=character] option")
    assert options[:-1] == ["None", "Zed", *names[:MOST_SHOWN]]
    asked = {"kind": "characters", "name": "character", "character": zed.pk, "find": "éLI"}
    assert texts(client.get("/library/choices", params=asked), "option") == ["Zed", elise.name]
    assert "Zed" not in pages(api.stranger()).get("/library/choices", params=asked).text


def test_a_search_leads_into_the_past_whose_pages_leave_no_gap(api, pages):
    lines = [{"mes": f"m{number}. " + "word " * 400 + "ＫＥＹ" * (number == 20)} for number in range(60)]
    client, chat = pages(api), f"/chats/{upload(api, encode(lines))['id']}"

    def floors(path):
        return [int(text[1:].partition(".")[0]) for text in texts(client.get(path), ".message .prose")]

    assert texts(client.get(f"{chat}/search", params={"q": "key"}), "a .help") == ["#20"]
    assert texts(client.get(f"{chat}/search", params={"q": "#7"}), "a .help") == ["#7"]
    assert floors(chat) == list(range(51, 60))
    around = floors(f"{chat}/at/20")
    whole = floors(f"{chat}/at/{around[0]}?back") + around + floors(f"{chat}/at/{around[-1] + 1}?on")
    assert whole == list(range(9, 36))
    assert floors(f"{chat}/at/{10**30}") == [58, 59]


def test_a_new_story_starts_with_the_persona_of_the_last(api, pages):
    mira = upload(api, card(first_mes="Hello, {{user}}."))["id"]
    api.post("/chats", character=mira, user_name="Rin", persona="A courier.")
    chat = pages(api).post("/chats/new", data={"character": mira}).headers["Location"]
    assert (api.get(chat)["persona"], api.items(f"{chat}/messages")[0]["text"]) == ("A courier.", "Hello, Rin.")
