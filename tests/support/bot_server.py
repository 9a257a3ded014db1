"""A scripted Bot API on loopback. It refuses what the documented limits refuse."""

import threading
from collections import defaultdict, deque
from itertools import count

from tests.support.waiting import wait_for
from tests.support.webhook_server import ScriptedServer

TOKEN = "123456:scripted-bot-token_0123456789"
OWNER = 7_000_000_001  # Ids need more than 32 bits.


def refusal(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return status, body | ({"parameters": parameters} if parameters else {})


def units(text):
    return len(text.encode("utf-16-le")) // 2


class BotServer(ScriptedServer):
    """`script[method]` holds replies to give in place of the usual. `messages` is what the bot sent."""

    def __init__(self):
        super().__init__()
        self.url = f"http://{self.address}"
        self.script, self.calls = defaultdict(deque), []
        self.updates, self.messages, self.toasts = [], [], {}
        self.update_ids, self.message_ids = count(500), count(1)
        self.changed = threading.Condition()
        self.poll = self.conflicts = 0
        self.is_polled = self.impatient = False
        self.stall = None

    def __exit__(self, *error):
        self.hang_up()
        super().__exit__(*error)

    def hang_up(self):
        """End the poll that is being held, and hold no more."""
        with self.changed:
            self.impatient = True
            self.changed.notify_all()

    def stalls(self):
        """Show the next message to the user but hold back the reply."""
        self.stall = self.hold()

    # The user's side.

    def push(self, update):
        with self.changed:
            self.updates.append(update := {"update_id": next(self.update_ids)} | update)
            self.changed.notify_all()
        return update

    def says(self, text, *, quoting=None, user=OWNER, chat=None):
        message = {
            "message_id": next(self.message_ids),
            "from": {"id": user, "first_name": "Owner"},
            "chat": chat or {"id": user, "type": "private"},
        }
        message |= {"text": text} if text else {"sticker": {}}
        return self.push({"message": message | ({"reply_to_message": quoting} if quoting else {})})

    def press(self, message, label, *, user=OWNER):
        """Press a button, and return the update."""
        press = {
            "id": str(next(self.message_ids)),
            "from": {"id": user},
            "message": {"message_id": message["message_id"], "chat": {"id": user, "type": "private"}},
            "data": self.buttons(message)[label],
        }
        return self.push({"callback_query": press})

    def toast_for(self, message, label):
        press = self.press(message, label)["callback_query"]
        return wait_for(lambda: self.toasts.get(press["id"]))

    def shown(self, words):
        """A copy of the newest message with these words, once there is one."""
        return wait_for(lambda: next((dict(m) for m in reversed(self.messages) if words in m["text"]), None))

    def closed(self, message):
        """The text of a message, once it has been edited."""
        (current,) = [each for each in self.messages if each["message_id"] == message["message_id"]]
        wait_for(lambda: current["text"] != message["text"])
        assert not self.buttons(current)
        return current["text"]

    def wait_until_read(self):
        wait_for(lambda: not self.updates)

    @staticmethod
    def buttons(message):
        rows = message.get("reply_markup", {}).get("inline_keyboard", [])
        return {button["text"]: button["callback_data"] for row in rows for button in row}

    # The bot's side.

    def answer(self, path, body):
        token, method = path.removeprefix("/bot").split("/")
        if token != TOKEN:
            return refusal(401, "Unauthorized")
        self.calls.append((method, body))
        if self.script[method]:
            return self.script[method].popleft()
        result = self._fault(method, body) or getattr(self, method)(**body)
        return result if isinstance(result, tuple) else (200, {"ok": True, "result": result})

    def _fault(self, method, body):
        text = body.get("text", "")
        if method in ("sendMessage", "editMessageText") and not 0 < units(text) <= 4096:
            return refusal(400, "Bad Request: message is too long" if text else "Bad Request: text is empty")
        if method == "answerCallbackQuery" and len(text) > 200:
            return refusal(400, "Bad Request: MESSAGE_TOO_LONG")
        if any(not 0 < len(data.encode()) <= 64 for data in self.buttons(body).values()):
            return refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        if any(each["offset"] + each["length"] > units(text) for each in body.get("entities", [])):
            return refusal(400, "Bad Request: entity ends after the end of the text")
        return None

    def getMe(self):
        return {"id": 123456, "is_bot": True, "username": "desk_bot"}

    def getUpdates(self, offset=0, timeout=0, allowed_updates=()):
        with self.changed:
            self.updates[:] = [each for each in self.updates if each["update_id"] >= offset]
            self.conflicts += self.is_polled
            self.poll, self.is_polled = (mine := self.poll + 1), True
            self.changed.notify_all()
            self.changed.wait_for(lambda: self.updates or self.impatient or self.poll != mine, timeout)
            if self.poll != mine:
                return refusal(409, "Conflict: terminated by other getUpdates request")
            self.is_polled = False
            return self.updates[:100]

    def sendMessage(self, **message):
        stall, self.stall = self.stall, None
        self.messages.append(message := {"message_id": next(self.message_ids), **message})
        if stall:
            stall.wait()
        return message

    def editMessageText(self, message_id, **changes):
        for message in self.messages:
            if message["message_id"] == message_id:
                message.update({"reply_markup": {}} | changes)
                return message
        return refusal(400, "Bad Request: message to edit not found")

    def answerCallbackQuery(self, callback_query_id, text=""):
        self.toasts[callback_query_id] = text
        return True
