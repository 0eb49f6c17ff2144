from bisect import bisect_right

from loops.text import fold


def preview(text: str, needle: str, size: int = 300) -> str:
    """The part of a text around its first match of a folded needle."""
    if len(text) <= size:
        return text
    found = max(fold(text).find(needle), 0)
    # Folding changes lengths, so the match's place in the original is searched for.
    place = bisect_right(range(len(text)), found, key=lambda end: len(fold(text[:end]))) - 1
    start = max(min(place - size // 3, len(text) - size), 0)
    return ("…" if start else "") + text[start : start + size] + ("…" if start + size < len(text) else "")
