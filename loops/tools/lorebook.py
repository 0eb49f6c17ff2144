"""Looking things up in the lorebooks of a chat."""
