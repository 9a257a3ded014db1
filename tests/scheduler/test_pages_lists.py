"""The overview, the lists, the calendar, the plots and the admin."""

import html
import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_q.models import Failure, OrmQ

from assistant import runs, vault
from assistant.models import Pause, Run
from assistant.web.views import run_list
from processes.models import Download
from scheduler import records, tasks
from scheduler.models import Task
from tests.support import month
from tests.support.pages import words


def titles(owner, path, **query):
    return re.findall(r'class="row-link"[^>]*>([^<]*)', owner.get(path, query).text)


def follow(owner, path, link):
    """The addresses of a list's pages, from turning them."""
    while path:
        yield path
        found = re.search(rf'href="([^"]*)" id="{link}"', owner.get(path).text)
        path = found and path.partition("?")[0] + html.unescape(found[1])


def section(owner, name):
    page = owner.get("/").text
    return page[page.index(f'id="live-{name}"') :].partition("<h2")[0]


def fail(task, error="It broke."):
    runs.end(run := tasks.run_now(task), Run.Status.MISSED, error=error)
    return run


def days(owner, **query):
    """Each day of the calendar, as its entries in words."""
    cells = re.findall(r"(?s)<h3>(.*?)</h3>(.*?)</li>", owner.get("/tasks/calendar/", query).text)

    def plain(part):
        return " ".join(re.sub(r"<[^>]*>", " ", part).split())

    return {plain(day): plain(entries) for day, entries in cells}


def test_tasks_are_found_by_words_in_any_case_and_by_state_and_kind(wall, owner, add):
    add("daily at 10:00", "Übung 100%", remind="Stretch your back")
    tasks.disable(add("daily at 9:00", "Backups"))
    add("daily at 9:30", "Audit")  # It has no profile, so it is flagged.
    assert titles(owner, "/tasks/", q=" BACK ") == ["Backups", "Übung 100%"]
    assert titles(owner, "/tasks/", q="stretch übung") == titles(owner, "/tasks/", q="%") == ["Übung 100%"]
    assert titles(owner, "/tasks/", state="disabled") == ["Backups"]
    assert titles(owner, "/tasks/", state="flagged") == ["Audit"]
    assert titles(owner, "/tasks/", action="remind") == ["Übung 100%"]
    assert titles(owner, "/tasks/", order="next") == ["Audit", "Übung 100%", "Backups"]
    assert "No task matches" in words(owner.get("/tasks/", {"q": "nothing"}))


@pytest.mark.parametrize(
    "path",
    [
        "/tasks/?page=-1",
        "/tasks/?q=%00",
        "/tasks/calendar/?day=9999-12-31",
        "/runs/?before=" + "9" * 30,
        "/runs/?status=odd",
    ],
)
def test_a_bad_filter_is_named_and_ignored(wall, owner, path):
    assert "was ignored" in words(owner.get(path))


def test_turning_pages_shows_each_task_once(wall, owner, add, monkeypatch):
    monkeypatch.setattr("scheduler.web.views.listing.PAGE", 2)
    for number in range(5):
        add("daily at 9:00", f"Job {number}")
    add("daily at 9:00", "Other")
    pages = [titles(owner, path) for path in follow(owner, "/tasks/?q=job", "turn-on")]
    assert pages == [["Job 4", "Job 3"], ["Job 2", "Job 1"], ["Job 0"]]


def test_the_strip_holds_each_tasks_own_latest_outcomes_in_order(wall, owner, add):
    busy, quiet = add("daily at 9:00", remind="Busy"), add("daily at 9:00")
    fail(quiet)
    for _ in range(20):
        tasks.run_now(busy)
    records.not_run(busy, timezone.now(), Run.Status.SKIPPED, "No.")
    strips = re.findall(r'oldest first: ([^"]*)', owner.get("/tasks/").text)
    assert strips == ["missed", "succeeded, " * 13 + "skipped"]


def test_a_search_of_runs_goes_on_through_all_history_and_misses_nothing(wall, owner, add, monkeypatch):
    monkeypatch.setattr(run_list, "PAGE", 2)
    monkeypatch.setattr(run_list, "SEARCHED", 4)
    task, wanted = add("daily at 9:00"), [1, 2, 3, 9, 10, 15]
    for number in range(1, 22):
        task.title = f"Job {number}"
        fail(task, "Disk full" if number in wanted else "Other")
    paths = list(follow(owner, "/runs/?q=DISK", "turn-on"))
    assert "No recent run matches" in words(owner.get(paths[0]))
    assert [title for path in paths for title in titles(owner, path)] == [f"Job {n}" for n in wanted[::-1]]


def test_runs_are_filtered_by_status_kind_and_task(wall, owner, add):
    tasks.run_now(add("daily at 9:00", "Said", remind="Hello"))
    fail(broken := add("daily at 9:00", "Broken"))
    tasks.run_now(add("daily at 9:00", "Queued"))
    assert titles(owner, "/runs/") == ["Queued", "Broken", "Said"]
    assert titles(owner, "/runs/", status="open") == ["Queued"]
    assert titles(owner, "/runs/", status="failures") == ["Broken"]
    assert titles(owner, "/runs/", scope=broken.scope_id) == ["Broken"]
    assert titles(owner, "/runs/", kind="reminder") == ["Said"]


def test_the_calendar_shows_records_then_due_times_in_the_browsers_zone(wall, owner, add):
    owner.cookies["nightdesk_zone"] = "Asia%2FTokyo"
    add("every Monday and Thursday at 16:00", "Bins", remind="Bins")
    add("every 5 minutes", "Ping", enabled=False)
    wall.tick("16:00")
    week = days(owner)
    assert len(week) == 7
    assert {day: text for day, text in week.items() if text} == {
        "Tue 2": "succeeded 01:00 Bins",
        "Fri 5": "Due 01:00 Bins",
    }
    assert "Too frequent to draw: Ping" in words(owner.get("/tasks/calendar/"))


def test_the_calendar_follows_a_clock_change_and_a_short_month(wall, owner, add):
    owner.cookies["nightdesk_zone"] = "Europe%2FBerlin"
    add("every day at 12:00 and 18:00", "Pills", remind="Pills")
    add("monthly on the 31st at 9:00", "Rent", remind="Rent")
    week = days(owner, day="2027-03-28")
    assert (week["Sat 27"], week["Sun 28"]) == ("Due 13:00 ×2 Pills", "Due 14:00 ×2 Pills")
    april = days(owner, span="month", day="2027-04-15", q="rent")
    assert (len(april), [day for day, text in april.items() if text]) == (30, ["Fri 30"])


def test_the_timeline_marks_each_due_time_and_merges_close_ones(wall, owner, add):
    add("every day at 14:00 and 20:00", "Twice")
    add("every 10 seconds", "Often")
    add("in 25 hours", "Later")
    often, twice = section(owner, "next").split("<li>")[1:]
    marks = re.compile(r'class="due" x="([\d.]+)%" width="([\d.]+)%"')
    assert "8,640 times" in often
    assert marks.findall(often) == [("0.0", "100.0")]
    assert [round(float(left)) for left, _ in marks.findall(twice)] == [25, 49]


def test_a_noisy_task_takes_one_row_of_what_went_wrong_and_old_failures_leave(wall, desk, owner, add):
    fail(gone := add("daily at 9:00", "Gone"), "Once only")
    tasks.delete(gone)
    noisy = add("daily at 9:00", "Noisy")
    for _ in range(120):
        fail(noisy, "Again")
    wrong = section(owner, "wrong")
    assert re.findall(r'class="row-link"[^>]*>([^<]*)', wrong) == ["Noisy", "Gone"]
    assert "120 failures" in wrong
    wall.set(timedelta(days=8))
    assert "Gone" not in section(owner, "wrong")


def test_a_download_moves_from_running_to_what_went_wrong_for_a_day(wall, owner, tmp_path):
    Download.objects.create(url="http://localhost/a.iso", name="a.iso", folder=str(tmp_path))
    assert "a.iso" in section(owner, "running")
    Download.objects.update(status="failed", finished_at=timezone.now(), error="It was cut short.")
    assert "It was cut short." in section(owner, "wrong")
    wall.set(timedelta(days=2))
    assert "a.iso" not in owner.get("/").text


def test_a_tasks_plots_are_to_scale(wall, owner, add):
    task = add("daily at 9:00")
    for seconds, status in [(10, "succeeded"), (40, "failed")]:
        times = {"started_at": timezone.now(), "finished_at": timezone.now(), "active_seconds": seconds}
        Run.objects.filter(pk=tasks.run_now(task).pk).update(status=status, **times)
    page = owner.get(task.get_absolute_url())
    assert "Outcome 1 of 2 succeeded" in words(page)
    assert "Duration mean 25 s, most 40 s" in words(page)
    assert re.findall(r'height="([\d.]+)%"', page.text.partition("plot-duration")[2]) == ["25.0", "100.0"]
    Run.objects.update(input_tokens=900)
    assert "Tokens mean 900" in words(owner.get(task.get_absolute_url()))
    Run.objects.update(cost="0.004")
    assert "Cost mean $0.0040" in words(owner.get(task.get_absolute_url()))


def test_ten_times_the_history_takes_no_more_queries_and_hardly_more_work(wall, owner, monkeypatch):
    monkeypatch.setattr(run_list, "SEARCHED", 500)
    monkeypatch.setattr("scheduler.web.agenda.MOST_RUNS", 20)
    monkeypatch.setattr("scheduler.web.views.overview.RUNS_READ", 500)
    month.fill()

    def watch(*handler):
        if connection.vendor == "sqlite":  # Only it counts its steps, so elsewhere only queries are compared.
            connection.connection.set_progress_handler(*handler)

    def cost(path):
        steps = []
        watch(lambda: steps.append(1), 1000)
        with CaptureQueriesContext(connection) as queries:
            assert owner.get(path).status_code == 200
        watch(None, 0)
        return len(queries), len(steps)

    # The calendar reads the days that it shows, and the copies all fall on those days.
    paths = [path for path in month.paths() if "calendar" not in path]
    month.grow(40, 5000)
    before = {path: cost(path) for path in paths}
    month.grow(41, 50_000)
    for path, (queries, steps) in before.items():
        more_queries, more_steps = cost(path)
        assert more_queries <= queries, path
        assert more_steps <= 2 * steps + 10, path


def test_every_admin_list_opens_and_none_offers_to_add(wall, owner):
    month.fill()
    for model in admin.site._registry:
        path = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert owner.get(path, {"q": "a"}).status_code == 200, path
        assert owner.get(f"{path}add/").status_code in (403, 404), path
    assert month.BACKUP_ERROR in words(owner.get("/admin/scheduler/task/", {"state": "flagged"}))
    fail(Task.objects.get(title="Disk space"), "It slept.")
    assert "It slept." in words(owner.get(re.search(r'href="([^"]*)">Errors', owner.get("/admin/").text)[1]))


def test_admin_actions_go_through_the_same_functions_as_the_pages(wall, owner):
    month.fill()
    task, pause = Task.objects.get(title="Stand-up"), Pause.objects.get(kind="approval")
    owner.post("/admin/scheduler/task/", {"action": "disable", "_selected_action": task.pk})
    owner.post("/admin/assistant/pause/", {"action": "deny", "_selected_action": pause.pk})
    assert Task.objects.get(pk=task.pk).state == "disabled"
    assert Run.objects.get(pk=pause.run_id).status == "queued"
    retry = {"action": "retry", "_selected_action": pause.run_id}
    assert "is still queued" in words(owner.post("/admin/assistant/run/", retry, follow=True))
    delete = f"/admin/scheduler/task/{pause.run.conversation.task.pk}/delete/"
    assert "Its open runs are cancelled" in words(owner.get(delete))
    owner.post(delete, {"post": "yes"})
    assert Run.objects.get(pk=pause.run_id).status == "cancelled"


def test_the_admin_cannot_drop_a_queued_message_or_show_a_secret_in_a_traceback(wall, owner, add):
    tasks.run_now(add("daily at 9:00"))
    message = OrmQ.objects.get()
    assert "run_assistant" in words(owner.get("/admin/django_q/ormq/"))
    assert owner.post(f"/admin/django_q/ormq/{message.pk}/delete/", {"post": "yes"}).status_code == 403
    vault.store("TOKEN", "swordfish-1234")
    now = timezone.now()
    Failure.objects.create(
        id="a", func="f", result="Bad swordfish-1234", started=now, stopped=now, success=False
    )
    for path in ("/admin/django_q/failure/", "/admin/django_q/failure/a/change/"):
        page = words(owner.get(path))
        assert "Bad " in page
        assert "swordfish" not in page
