from hypothesis import given
from hypothesis import strategies as st

from loops.outbound.changes import MAX_CHARS, what_changed

ROWS = [line for number in range(20_000) for line in (f"Service {number}", "Up")]


def test_the_first_look_is_the_pages_beginning():
    told = what_changed(None, "\n".join(ROWS))
    assert "Service 0\nUp" in told
    assert told.endswith("more characters not shown]")
    assert len(told) < MAX_CHARS + 200


def test_changes_far_apart_in_a_table_come_with_their_rows_and_little_else():
    after = ROWS.copy()
    after[101] = after[39_001] = "Down"
    after[20_000:20_000] = ["Service new", "Up"]
    told = what_changed("\n".join(ROWS), "\n".join(after))
    for part in ("  Service 50\n- Up\n+ Down", "  Service 19500\n- Up\n+ Down", "+ Service new"):
        assert part in told
    assert len(told) < 600


def test_a_change_deep_inside_one_long_line_is_shown():
    for filler in ("Some words. " * 50_000, "x" * 500_000):
        told = what_changed(f"{filler}open{filler}", f"{filler}shut{filler}")
        assert "shut" in told
        assert len(told) < MAX_CHARS


def test_what_went_does_not_crowd_out_what_came():
    told = what_changed("\n".join(ROWS), "\n".join(["Closed for good", *["Sorry"] * 5000]))
    assert "+ Closed for good" in told
    assert "lines not shown" in told
    assert len(told) < MAX_CHARS + 200


PAGES = st.lists(st.sampled_from(["a", "b", "c", "d", "e"]), min_size=1, max_size=30)


@given(PAGES, PAGES)
def test_the_marked_lines_account_for_the_whole_difference(before, after):
    told = what_changed("\n".join(before), "\n".join(after)).splitlines()
    for line in "abcde":
        assert told.count(f"+ {line}") - told.count(f"- {line}") == after.count(line) - before.count(line)
    assert any(line[:2] in ("+ ", "- ") for line in told) == (before != after)
