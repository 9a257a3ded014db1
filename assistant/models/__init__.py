from assistant.models.connections import MailServer, McpServer
from assistant.models.conversations import Conversation, Grant, Message
from assistant.models.costs import Price, Spend
from assistant.models.deliveries import Delivery, Destination, Monitor, Outage, QuietHours
from assistant.models.pauses import Pause
from assistant.models.profiles import Profile, Secret
from assistant.models.runs import Call, Event, Run, Step
from assistant.models.site import Heartbeat, Machine, SignInLink
from assistant.models.telegram import Bot, BotUpdate
from assistant.models.todos import Todo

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
    "Machine",
    "MailServer",
    "McpServer",
    "Message",
    "Monitor",
    "Outage",
    "Pause",
    "Price",
    "Profile",
    "QuietHours",
    "Run",
    "Secret",
    "SignInLink",
    "Spend",
    "Step",
    "Todo",
]
