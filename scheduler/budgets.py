"""A task's caps for one day of its zone."""

from django.db.models import QuerySet
from django.utils import timezone

from assistant import costs, wording
from assistant.chat import notices
from assistant.models import Message, Spend
from scheduler.models import Task


def _today(task: Task) -> QuerySet[Spend]:
    return Spend.objects.filter(conversation=task.scope_id, day=costs.day_of(timezone.now(), task.zone))


def spent(task: Task) -> str:
    """Which of today's caps is reached, in words. Blank if neither is."""
    if task.action != Task.Action.ASSISTANT or not (spend := _today(task).first()):
        return ""
    if spend.input_tokens + spend.output_tokens >= task.daily_tokens:
        return f"The task has reached its cap of {wording.counted(task.daily_tokens, 'token')} a day."
    if spend.cost >= task.daily_cost:
        return f"The task has reached its cap of {wording.money(task.daily_cost)} a day."
    return ""


def announce(task: Task, why: str) -> None:
    """Once a day, however many due times are skipped."""
    if _today(task).filter(announced=False).update(announced=True):
        text = f"{why} Its due times are skipped until midnight in {task.zone}, unless you raise the cap."
        notices.post(task.scope, f"Capped for today: {task.title}", text, tone=Message.Tone.BAD)
