"""Files that people bring and take away: bytes in, typed values out, and back. Knows no Django.

`read.read_file` reads any of them. Each kind's value and writer live in its own module: `chat`, `lorebook`
(with `lore_entry`), `card`, `profile` and `memory`.
"""
