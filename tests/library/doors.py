"""What a user does at the library's doors: uploading a file, and sending a page's form as a browser would."""

import lxml.html

from tests.formats.files import encode

GRAPH = {"nodes": {"n_1": {"id": "n_1", "type": "event", "level": "semantic", "title": "Flood"}}, "edges": []}


def send(api, file, name="upload.json", **query):
    content = file if isinstance(file, bytes) else encode(file)
    return api.request("POST", "/imports", params={"name": name, **query}, content=content)


def upload(api, file, name="upload.json", **query):
    answer = send(api, file, name, **query)
    assert answer.status_code == 201, answer.text
    return answer.json()


def book(*entries, **settings):
    return {"entries": {str(uid): {"uid": uid, **entry} for uid, entry in enumerate(entries)}, **settings}


def form_in(answer, field):
    """The values of the form that has this field, each as a list."""
    (form,) = lxml.html.fromstring(answer.text).xpath(f"//form[.//*[@name='{field}']]")
    values = {}
    for name, value in form.form_values():
        is_area = form.xpath(f".//textarea[@name='{name}']")
        values.setdefault(name, []).append((value or "").removeprefix("\n") if is_area else value)
    values.pop("csrfmiddlewaretoken", None)
    return values


def edit(client, path, field, /, **typed):
    return client.post(path, data=form_in(client.get(path), field) | typed)
