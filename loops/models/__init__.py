from loops.models.audit import AuditEntry
from loops.models.character import Avatar, Character
from loops.models.chat import Chat, Message
from loops.models.connection import Connection
from loops.models.lorebook import Lorebook, LoreEntry
from loops.models.memory import Memory, MemoryLink, MemoryNode
from loops.models.note import Note
from loops.models.notifier import Delivery, Notifier
from loops.models.profile import Preset, Profile, ProfileVersion
from loops.models.run import Event, Run
from loops.models.service import Approval, HttpService, McpServer
from loops.models.task import SavedPrompt, Task, TaskRecord, Watched
from loops.models.team import Invitation, Membership, Role, Team, TeamOwned, Token, User
from loops.models.usage import Charge, DailyUsage, TaskUsage

__all__ = [
    "Approval",
    "AuditEntry",
    "Avatar",
    "Character",
    "Charge",
    "Chat",
    "Connection",
    "DailyUsage",
    "Delivery",
    "Event",
    "HttpService",
    "Invitation",
    "LoreEntry",
    "Lorebook",
    "McpServer",
    "Membership",
    "Memory",
    "MemoryLink",
    "MemoryNode",
    "Message",
    "Note",
    "Notifier",
    "Preset",
    "Profile",
    "ProfileVersion",
    "Role",
    "Run",
    "SavedPrompt",
    "Task",
    "TaskRecord",
    "TaskUsage",
    "Team",
    "TeamOwned",
    "Token",
    "User",
    "Watched",
]
