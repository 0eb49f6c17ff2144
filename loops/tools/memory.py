"""The memory graph of a chat."""
