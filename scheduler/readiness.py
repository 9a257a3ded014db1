"""Flags tasks whose next run would fail, as soon as a profile or secret changes."""

from collections import defaultdict
from collections.abc import Iterable

from assistant import profiles, wording
from assistant.chat import notices
from assistant.models import Conversation, Grant, Message, Profile, Secret
from assistant.runtime import wakeups
from scheduler.models import Task

MOST_NAMED = 20  # in one notice


class Setup:
    """The profiles and secrets that exist now, read once for any number of tasks."""

    def __init__(self, secret_grants: Iterable[Grant]) -> None:
        every = list(Profile.objects.all())
        self.profiles = {profile.name.lower(): profile for profile in every}
        if default := next((profile for profile in every if profile.is_default), None):
            self.profiles[""] = default
        stored = {name.lower() for name in Secret.objects.named().values_list("name", flat=True)}
        wanted = ((grant.conversation_id, grant.name.removeprefix("secret:")) for grant in secret_grants)
        self.lacking = {scope: name for scope, name in wanted if name.lower() not in stored}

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
        return ""


def problem_of(task: Task) -> str:
    secret_grants = list(task.scope.grants.filter(name__startswith="secret:"))
    # An import asks this of every task, and most need no set-up.
    return (
        Setup(secret_grants).problem_of(task) if secret_grants or task.action == Task.Action.ASSISTANT else ""
    )


def on_setup_changed(**_: object) -> None:
    setup = Setup(Grant.objects.filter(name__startswith="secret:"))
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
