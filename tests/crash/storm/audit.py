"""Compares what Nightdesk recorded with what the outside world saw. Each check yields the faults it finds."""

import re
from collections import Counter, defaultdict
from datetime import datetime

from tests.crash.storm.load import AGAIN, FILE, PERIOD

# The only ways in which a blow may make work end badly. Each says truly what happened.
EXCUSES = {
    "failed": "Its worker died 5 times|Its keeper ended before|It was killed by SIGKILL",
    "cancelled": "You stopped it after an interrupted call",
    "interrupted": "How it ended is unknown, and it is not run again",
    "skipped": r"Run \d+ was still|The task was disabled before",
    "missed": "Nightdesk was not running",
    "succeeded": "",
}
OPEN = {
    "run": "assistant_run WHERE status IN ('queued', 'running', 'waiting')",
    "pause": "assistant_pause WHERE status = 'open'",
    "launch": "processes_launch WHERE status IN ('queued', 'running')",
    "download": "processes_download WHERE status IN ('queued', 'running')",
    "delivery": "assistant_delivery WHERE status = 'pending'",
}


def faults(load):
    checks = (due_times, side_effects, commands, answers, endings, downloads, notices, stuck, database)
    return [fault for check in checks for fault in check(load)]


def _runs(load, where="true"):
    return load.site.sql(f"SELECT * FROM assistant_run WHERE {where}")


def due_times(load):
    """Worked out by plain arithmetic, so that a fault in the schedule rules cannot hide itself."""
    recorded = defaultdict(Counter)
    for run in _runs(load):
        first = datetime.fromisoformat(f"{run['due_at']}Z".replace("+00:00Z", "Z")).timestamp()
        recorded[run["title"]].update(int(first) + PERIOD * slot for slot in range(run["slots"]))
    for title, first in load.firsts.items():
        surely, perhaps = (range(int(first), int(end) + 1, PERIOD) for end in load.ends[title])
        for due in sorted({*surely, *recorded[title]}):
            if recorded[title][due] != 1 or due not in perhaps:
                yield f"due time: {title} has {recorded[title][due]} records for {due}"


def side_effects(load):
    happened = Counter(load.lines())
    query = "SELECT c.*, run_id FROM assistant_call c JOIN assistant_step s ON s.id = step_id"
    calls = load.site.sql(query)
    for run, number in Counter(call["run_id"] for call in calls).items():
        if number > 1:
            yield f"side effect: run {run} made its call {number} times"
    pauses = load.site.sql("SELECT id, call_id FROM assistant_pause")
    asked = Counter(pause["call_id"] for pause in pauses if load.attempted.get(pause["id"]) == AGAIN)
    for call in calls:
        if mark := re.search(r"mark-\d+\.", call["arguments"]):
            times, allowed = happened.pop(mark[0], 0), 1 + asked[call["id"]]
            if times > allowed:
                yield f"side effect: {mark[0]} happened {times} times, and was asked for {allowed}"
            if call["state"] == "done" and not times:
                yield f"side effect: {mark[0]} is recorded as done and never happened"
    for mark in happened:
        yield f"side effect: {mark} happened with no record"


def commands(load):
    for title in (title for title in load.firsts if title.startswith("command")):
        runs, marks = _runs(load, f"title = '{title}'"), set(load.lines(title))
        reported = [run["result"] for run in runs if run["status"] == "succeeded"]
        unsure = sum(run["status"] in ("interrupted", "failed") for run in runs)
        if len(set(reported) & marks) != len(reported):
            yield f"command: {title} has a success that never happened"
        if len(marks) > len(reported) + unsure:
            yield f"command: {title} ran {len(marks)} times for {len(reported) + unsure} runs"


def answers(load):
    query = "SELECT p.*, result FROM assistant_pause p JOIN assistant_run r ON r.id = run_id"
    pauses = {pause["id"]: pause for pause in load.site.sql(query)}
    for pk, acknowledged in load.answers.items():
        pause = pauses.get(pk)
        if not pause or pause["status"] not in ("answered", "approved") or [pause["answer"]] != acknowledged:
            yield f"answer: pause {pk} acknowledged {acknowledged}, and does not hold just that"
        elif pause["prompt"] == "Which one?" and pause["result"] and pause["answer"] not in pause["result"]:
            yield f"answer: the model never heard the answer to pause {pk}"


def endings(load):
    for run in _runs(load, "status NOT IN ('queued', 'running', 'waiting')"):
        if run["status"] not in EXCUSES or not re.search(EXCUSES[run["status"]], run["error"]):
            yield f"ending: run {run['id']} ({run['title']}) {run['status']}: {run['error']}"


def downloads(load):
    rows = {row["name"]: row for row in load.site.sql("SELECT * FROM processes_download")}
    for name in sorted({*load.downloads, *rows}):
        row, path = rows.get(name, {"status": "lost", "error": ""}), load.workdir / name
        if row["status"] != "completed":
            yield f"download: {name} is {row['status']}. {row['error']}"
        elif not path.exists() or path.read_bytes() != FILE:
            yield f"download: {name} is completed, and its file is wrong"
    for path in load.workdir.glob(".nightdesk-*"):
        yield f"download: {path.name} was left behind"


def notices(load):
    """Exactly once in the conversation, and at least once outside."""
    rows = load.site.sql("SELECT run_id FROM assistant_message WHERE kind = 'notice'")
    told = Counter(row["run_id"] for row in rows)
    received = Counter(re.search(r"deliver \d+|$", title)[0] for title in load.hook.titles)
    for run in _runs(load, "status = 'succeeded'"):
        if told[run["id"]] != 1:
            yield f"notice: run {run['id']} has {told[run['id']]}"
        if run["title"].startswith("deliver"):
            received[run["title"]] -= 1
    for title, surplus in received.items():
        if surplus < 0:
            yield f"notice: {-surplus} of {title} never reached the webhook"


def stuck(load):
    for name, rows in OPEN.items():
        for row in load.site.sql(f"SELECT id, status FROM {rows}"):
            yield f"stuck: {name} {row['id']} is still {row['status']}"


def database(load):
    if load.site.env.get("DATABASE_URL"):
        return  # No blow falls on the PostgreSQL server, which alone writes its files.
    if (found := load.site.sql("PRAGMA integrity_check")) != [{"integrity_check": "ok"}]:
        yield f"database: {found}"
    if found := load.site.sql("PRAGMA foreign_key_check"):
        yield f"database: {found}"
