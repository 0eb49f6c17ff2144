"""The job of each kind of run, by its import path. Another app adds its own kinds when it starts."""

JOBS = {
    "chat": "loops.chat.turn.ChatJob",
    "task": "loops.scheduling.turn.TaskJob",
    "extraction": "loops.memory.extraction.ExtractionJob",
    "endpoint": "loops.chat.endpoint.EndpointJob",
}
