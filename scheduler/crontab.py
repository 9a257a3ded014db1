"""Reads a crontab as cron does, into entries for command tasks."""

import calendar
import os
import pwd
import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import Truncator

from processes.definitions import VARIABLE
from processes.environments import USUAL_PATH
from scheduler.rules import ScheduleError, zone_named
from scheduler.rules.cron import Cron

MOST_VARIABLES = 200
LONGEST_TITLE = 80
# Cron has no timeout, so this is the longest that a task may have.
TIMEOUT = "1 day"

SETTING = re.compile(
    r"""(?P<export>export\s+)?(?P<quote>["']?)(?P<name>[^\s="']+)(?P=quote)\s*=\s*(?P<value>.*)"""
)
QUOTED = re.compile(r"""(["'])((?:(?!\1).)*)\1""")
# A dash in front only keeps a job out of cron's own log.
JOB = re.compile(r"-?(?P<when>@\S+|[0-9*~?]\S*(?:\s+\S+){4})\s+(?P<rest>\S.*)")
ACCOUNT = re.compile(r"[A-Za-z_][\w.-]*\$?")
# Of cronie and the BSDs: mail only on failure, do not log, and do not overlap.
OPTIONS = re.compile(r"(?:-[nqs]\s+)*")
SPELLED_OUT = re.compile("|".join([*calendar.day_name, *calendar.month_name[1:]]), re.IGNORECASE)
ESCAPE_OR_BREAK = re.compile(r"\\.|%")
SHELL_WORDS = {"cd", "command", "eval", "exec", "exit", "export", "for", "if", "set", "source", "while"}
SHELL_WORDS |= {"case", "read", "time", "trap", "type", "ulimit", "umask", "unset", "until"}
ABOUT_VARIABLES = {
    "MAILTO": "No mail is sent. Output and failures become notices.",
    "TZ": "TZ reaches the commands, but only CRON_TZ moves their schedules.",
    "RANDOM_DELAY": "No random delay is added.",
}


class Unreadable(Exception):
    """A line cannot be taken. The message says why."""


@dataclass
class Line:
    """A job with its entry, a line that is refused, or a setting that is worth a note."""

    number: int
    text: str
    entry: dict[str, Any] | None = None
    problem: str = ""
    notes: list[str] = field(default_factory=list)


def read(text: str, *, zone: str, system: bool | None = None) -> list[Line]:
    """`system` says whether jobs name a user, as in /etc/crontab. With None, the jobs themselves decide."""
    texts = [each.strip() for each in re.split(r"\r\n|\r|\n", text)]
    if system is None:
        system = any(_names_a_user(found["rest"]) for found in map(JOB.fullmatch, texts) if found)
    reader, lines = Reader(zone, system), []
    for index, each in enumerate(texts):
        if not each or each.startswith("#"):
            continue
        line = Line(index + 1, each)
        try:
            reader.take(line, _title(texts[max(index - 2, 0) : index]))
        except (Unreadable, ScheduleError) as error:
            line.problem, line.notes = str(error), []
        if line.entry or line.problem or line.notes:
            lines.append(line)
    return lines


class Reader:
    """A setting holds for the lines below it."""

    def __init__(self, zone: str, system: bool) -> None:
        self.usual_zone, self.system = zone, system
        # A job must not find Nightdesk's own Python where it used to find the system's.
        self.env = {"PATH": USUAL_PATH}
        # Names whose setting was refused, and on which line. Without one, a job could do something else.
        self.broken: dict[str, int] = {}

    def take(self, line: Line, title: str) -> None:
        setting = SETTING.fullmatch(line.text)
        if setting and VARIABLE.fullmatch(setting["name"]):
            self.broken[setting["name"]] = line.number
        if re.search("[\0\ufffd]", line.text):
            raise Unreadable("It is not UTF-8 text. Save the file as UTF-8.")
        if setting:
            self._set(line, setting["name"], setting["value"])
            del self.broken[setting["name"]]
            if setting["export"]:
                line.notes.append("Cron does not know “export”. The variable is taken all the same.")
        elif found := JOB.fullmatch(line.text):
            line.entry = self._job(line, found["when"], found["rest"], title)
        else:
            raise Unreadable("It is neither NAME=value nor five time fields and a command.")

    def _set(self, line: Line, name: str, value: str) -> None:
        if not VARIABLE.fullmatch(name):
            raise Unreadable(f"“{name[:60]}” is not a variable's name.")
        if name not in self.env and len(self.env) > MOST_VARIABLES:
            raise Unreadable(f"A crontab may set {MOST_VARIABLES} variables.")
        if quoted := QUOTED.fullmatch(value):
            value = quoted[2]
        elif value.startswith(("'", '"')):
            raise Unreadable("A quoted value must end with its closing quote.")
        elif " #" in value:
            line.notes.append("As in cron, what follows # is part of the value.")
        self.env[name] = value
        if re.search(r"\$[{A-Za-z_]|^~", value):
            line.notes.append("As in cron, $ and ~ in a value are not expanded.")
        if value and name in ABOUT_VARIABLES:
            line.notes.append(ABOUT_VARIABLES[name])

    def _job(self, line: Line, when: str, rest: str, title: str) -> dict[str, Any]:
        when = _schedule(when)
        if self.broken:
            raise Unreadable(f"It would lack the variable of line {next(iter(self.broken.values()))}.")
        if self.system:
            rest = self._without_user(line, rest)
        options = OPTIONS.match(rest)
        assert options
        command = _command(line, rest[options.end() :])
        if (word := command.split()[0]).isidentifier() and not self._is_program(word):
            hint = "" if self.system else " If it is a user's name, import this as a system crontab."
            line.notes.append(f"There is no program “{word[:60]}” on its PATH.{hint}")
        quiet = "-n" in options[0] or self.env.get("MAILTO") == ""
        return {
            "title": title or Truncator(" ".join(rest[options.end() :].split())).chars(LONGEST_TITLE),
            "when": when,
            "tz": self._zone(),
            "command": command,
            "workdir": self.env.get("HOME", ""),
            "env": {name: value for name, value in self.env.items() if name != "CRON_TZ"},
            "notify": "failure" if quiet else "report",
            "max_time": TIMEOUT,
            "enabled": False,
        }

    def _zone(self) -> str:
        try:
            return zone_named(self.env["CRON_TZ"]) if self.env.get("CRON_TZ") else self.usual_zone
        except ScheduleError as error:
            raise Unreadable(f"Its CRON_TZ cannot be used. {error}") from error

    def _without_user(self, line: Line, rest: str) -> str:
        user, *command = rest.split(maxsplit=1)
        user = user.partition(":")[0]  # The BSDs allow a group too.
        if not (command and ACCOUNT.fullmatch(user)) or (_uid(user) is None and self._is_program(user)):
            raise Unreadable("In a system crontab, a user's name stands between the time and the command.")
        if _uid(user) != os.getuid():
            line.notes.append(f"Cron ran it as {user[:60]}. Nightdesk runs it as you.")
        return command[0]

    def _is_program(self, word: str) -> bool:
        return word in SHELL_WORDS or bool(shutil.which(word, path=self.env["PATH"]))


def _uid(user: str) -> int | None:
    with suppress(KeyError):
        return pwd.getpwnam(user).pw_uid if ACCOUNT.fullmatch(user) else None
    return None


def _names_a_user(rest: str) -> bool:
    """Accounts such as `git`, `mail` and `sync` are programs too, and so prove nothing."""
    word, *command = rest.split(maxsplit=1)
    return bool(command) and _uid(word) is not None and not shutil.which(word, path=USUAL_PATH)


def _schedule(when: str) -> str:
    when = SPELLED_OUT.sub(lambda name: name[0][:3], " ".join(when.lower().split()))
    if when == "@reboot":
        raise Unreadable("@reboot is not a time. Make it a background command that starts with Nightdesk.")
    if "~" in when:
        raise Unreadable("A task has no random times. Choose a number in place of the ~.")
    Cron(when)
    return when


def _command(line: Line, text: str) -> str:
    """The first bare % ends the command. The rest is its input, in which each further one ends a line."""
    if text.endswith("\\") and not text.endswith("\\\\"):
        raise Unreadable("Cron does not continue a line after a backslash. Join the lines.")
    # No line holds a line feed, so one can stand for each break.
    broken = ESCAPE_OR_BREAK.sub(lambda found: {"%": "\n", "\\%": "%"}.get(found[0], found[0]), text)
    command, cut, given = broken.partition("\n")
    if not (command := command.strip()) or command.startswith("#"):
        raise Unreadable("It has no command.")
    if re.fullmatch(r"[0-9*?][0-9*,/?#-]*|mon-fri", command.split()[0], re.IGNORECASE):
        raise Unreadable("It has more than five time fields. Cron knows neither seconds nor years.")
    if "\\\\" in command:
        line.notes.append("Its \\\\ is kept as it is. Some crons make that one backslash.")
    if cut:
        line.notes.append("As in cron, the command ends at % and the rest is its input. Write \\% for a %.")
    if not given:
        return command
    # The line feed ends a comment, if the command has one.
    return f"printf '%s\\n' {shlex.quote(given.removesuffix(chr(10)))} | (\n{command}\n)"


def _title(above: list[str]) -> str:
    """A comment of one line just above a job is its title, unless it is a job or a legend of the fields."""
    *before, comment = ["", *above]
    if not comment.startswith("#") or (before and before[-1].startswith("#")):
        return ""
    words = " ".join(comment.strip("#=-* \t").split())
    bare = comment.lstrip("#").strip()
    is_legend = re.search(r"\b(dom|dow|day.of.(the.)?(month|week))\b.*\bcommand\b", words, re.IGNORECASE)
    is_code = SETTING.fullmatch(bare) or re.match(r"@|[0-9*][0-9*,/-]*\s+[0-9*]", bare)
    if is_legend or is_code or len(words) > LONGEST_TITLE or not words.isprintable() or "\ufffd" in words:
        return ""
    return words
