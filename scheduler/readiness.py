"""Flags tasks whose next run would fail, as soon as a profile or secret changes."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q

from assistant import mail, profiles, wording
from assistant.chat import notices
from assistant.models import Conversation, Grant, MailServer, McpServer, Message, Profile, Secret
from assistant.runtime import wakeups
from scheduler.models import Task

MOST_NAMED = 20  # in one notice
# The grants that are of no use until something is set up.
NEEDY = Q(name__startswith="secret:") | Q(name__startswith="mcp:") | Q(name="email")


class Setup:
    """The profiles, secrets and servers that exist now, read once for any number of tasks."""

    def __init__(self, grants: Iterable[Grant]) -> None:
        every = list(Profile.objects.all())
        self.profiles = {profile.name.lower(): profile for profile in every}
        if default := next((profile for profile in every if profile.is_default), None):
            self.profiles[""] = default
        stored = {name.lower() for name in Secret.objects.named().values_list("name", flat=True)}
        servers = set(McpServer.objects.exclude(tools=[]).values_list("name", flat=True))
        has_mail = MailServer.objects.exists()
        self.lacking: dict[int, str] = {}
        self.toolless: dict[int, str] = {}
        for grant in grants:
            kind, _, name = grant.name.partition(":")
            if kind == "secret" and name.lower() not in stored:
                self.lacking[grant.conversation_id] = name
            elif kind == "mcp" and name not in servers:
                self.toolless[grant.conversation_id] = f"There is no MCP server {name} with any tools."
            elif kind == "email" and not has_mail:
                self.toolless[grant.conversation_id] = mail.MISSING

    def problem_of(self, task: Task) -> str:
        if task.is_command and (name := self.lacking.get(task.scope_id)):
            return f"The secret {name} is not set, so its command cannot start."
        if task.action != Task.Action.ASSISTANT:
            return ""
        profile = self.profiles.get(task.profile.lower())
        if not profile:
            return profiles.missing(task.profile)
        if profile.problem:
            return f"Its profile “{profile.name}” is failing. {profile.problem}"
        if name := self.lacking.get(task.scope_id):
            return f"The secret {name} is not set, so a run that needs it will wait for you."
        return self.toolless.get(task.scope_id, "")


def problem_of(task: Task) -> str:
    return Setup(task.scope.grants.filter(NEEDY)).problem_of(task)


def on_setup_changed(**_: object) -> None:
    setup = Setup(Grant.objects.filter(NEEDY))
    changed = defaultdict(list)
    for task in Task.objects.only("title", "action", "profile", "problem", "scope_id", "next_run_at"):
        if (problem := setup.problem_of(task)) != task.problem:
            changed[problem].append(task)
    for problem, tasks in changed.items():
        Task.objects.filter(pk__in=[task.pk for task in tasks]).update(problem=problem)
        # A task that was flagged already has had its notice.
        titles = [task.title for task in tasks if task.enabled and not task.problem]
        if problem and titles:
            heading = f"{wording.counted(len(titles), 'task')} may fail at the next run"
            text = f"{problem}\n\n" + "\n".join(f"- {title}" for title in titles[:MOST_NAMED])
            notices.post(Conversation.objects.main(), heading, text, tone=Message.Tone.BAD)
    wakeups.after_commit(wakeups.PAGES)
