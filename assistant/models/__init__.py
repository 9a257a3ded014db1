from assistant.models.conversations import Conversation, Grant, Message
from assistant.models.pauses import Pause
from assistant.models.profiles import Profile, Secret
from assistant.models.runs import Call, Event, Run, Step
from assistant.models.site import Heartbeat, SignInLink

__all__ = [
    "Call",
    "Conversation",
    "Event",
    "Grant",
    "Heartbeat",
    "Message",
    "Pause",
    "Profile",
    "Run",
    "Secret",
    "SignInLink",
    "Step",
]
