"""Looking things up in the lorebooks of a chat."""

from typing import Annotated, Any

from django.utils.translation import gettext_lazy as _
from pydantic import Field

from loops.agent.tool import Effect, ToolError
from loops.lore.shelf import Book, books_by_id
from loops.memory.recall import rank
from loops.story.macros import Macros
from loops.text import fold
from loops.tools.catalogue import tool
from loops.tools.context import ToolContext
from loops.tools.previews import preview

MAX_ENTRIES, PREVIEW = 50, 500


def _books(context: ToolContext) -> list[Book]:
    return books_by_id(context.run.team_id, context.scene.lorebook_ids)


def _shown(context: ToolContext, book: Book, entry_id: int) -> tuple[dict[str, Any], str]:
    entry, names = book.entries[entry_id], context.scene.names
    macros = Macros(names.get("char", ""), names.get("user", ""))
    return {"book": book.name, "title": entry.label, "key": entry.keys}, macros.expand(entry.body)


@tool(Effect.READ, _("Search the chat's lorebooks for entries that were not activated."))
def lorebook_search(
    context: ToolContext, query: Annotated[str, Field(description="A name or a few words.")], limit: int = 5
) -> dict[str, Any]:
    """Search the story's lorebooks (world facts), best match first. Entries already in the prompt are left out."""
    if not (needle := fold(query.strip())):
        raise ToolError("LOREBOOK_QUERY_EMPTY", "The query is blank.", "Give a name or a word to look for.")
    books, active = _books(context), set(context.scene.active_lore)
    rows = [row for book in books for row in book.searchable]
    matches = rank(query, rows, len(rows))
    entries = []
    for pk in [pk for pk in matches if pk not in active][: min(max(limit, 1), MAX_ENTRIES)]:
        names, text = _shown(context, next(book for book in books if pk in book.entries), pk)
        entries.append(names | {"preview": preview(text, needle, PREVIEW)})
    return {"entries": entries, "excluded_active_count": len(active.intersection(matches))}


@tool(Effect.READ, _("Read one whole lorebook entry, by its key or title."))
def lorebook_get(
    context: ToolContext,
    entry_key: Annotated[str, Field(description="One of the entry's keys, or its title.")],
    book: Annotated[str, Field(description="The lorebook's name, if several have this key.")] = "",
) -> dict[str, Any]:
    """Read one whole lorebook entry, whether or not it is already in the prompt."""
    if not (needle := fold(entry_key := entry_key.strip())):
        raise ToolError("LOREBOOK_KEY_EMPTY", "The key is blank.", "Give an entry's key or title.")
    found = [
        (each, pk)
        for each in _books(context)
        if fold(book.strip()) in ("", fold(each.name))
        for pk, names, _content in each.searchable
        if (needle in names and needle in names.split("\n")) or (not names and needle == each.entries[pk].label)
    ]
    if not found:
        raise ToolError("LOREBOOK_NOT_FOUND", f"No entry has the key {entry_key!r}.", "Find it with lorebook_search.")

    def distance(match: tuple[Book, int]) -> tuple[bool, bool]:
        entry = match[0].entries[match[1]]
        return entry_key != entry.title, entry_key not in entry.keys

    names, text = _shown(context, *min(found, key=distance))
    return names | {"content": text}
