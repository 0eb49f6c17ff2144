from tests.profiles.reference import GENERATED, MANUAL, fresh


def test_the_manuals_tables_are_those_of_the_code():
    manual = MANUAL.read_text(encoding="utf-8")
    assert [match[2] for match in GENERATED.finditer(manual)] == ["fields", "tools", "presets"]
    assert manual == fresh(), "Run: uv run python -m tests.profiles.reference"
