"""How large an imported file may be."""

MB = 1024 * 1024
MAX_FILE_BYTES = 100 * MB
MAX_UNPACKED_BYTES = 200 * MB
MAX_NESTING = 64
# Tiny values cost far more memory than their bytes, so their number is bounded too.
MAX_VALUES = 10_000_000
MAX_MESSAGES = 1_000_000
MAX_ENTRIES = 100_000
MAX_SCAN_DEPTH = 1000
# A short pattern can compile to a long program, so a book is limited by the sum of those.
MAX_PATTERN_STEPS = 2_000_000
MAX_PIXELS = 40_000_000
MAX_PNG_CHUNKS = 100_000
