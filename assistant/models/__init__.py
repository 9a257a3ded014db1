from assistant.models.conversations import Conversation, Grant, Message
from assistant.models.deliveries import Delivery, Destination, Monitor, Outage, QuietHours
from assistant.models.pauses import Pause
from assistant.models.profiles import Profile, Secret
from assistant.models.runs import Call, Event, Run, Step
from assistant.models.site import Heartbeat, SignInLink
from assistant.models.telegram import Bot, BotUpdate

__all__ = [
    "Bot",
    "BotUpdate",
    "Call",
    "Conversation",
    "Delivery",
    "Destination",
    "Event",
    "Grant",
    "Heartbeat",
    "Message",
    "Monitor",
    "Outage",
    "Pause",
    "Profile",
    "QuietHours",
    "Run",
    "Secret",
    "SignInLink",
    "Step",
]
