import random
import subprocess
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim

from assistant import vault
from scheduler import crontab, crontab_import, tasks
from scheduler.models import Task
from tests.scheduler import keepers

SAMPLE = """\
# m h dom mon dow command
SHELL=/bin/sh
GREETING = " héllo # there "

# Nightly backup
30 2 * * 1-5 tar czf b-$(date +\\%F).tgz notes # keep
CRON_TZ=Asia/Tokyo
MAILTO=""
*/15 9-17 * jan,Feb Monday A=b echo "a # b"
@daily cat%one%it's 100\\%
"""


@pytest.fixture
def load(bare_desk, machine, tmp_path):
    def load(content, *flags):
        (tmp_path / "tab").write_bytes(content if isinstance(content, bytes) else content.encode())
        return bare_desk.cli("task", "import", tmp_path / "tab", "--json", *flags)

    return load


def jobs(text, **options):
    return [line.entry for line in crontab.read(text, zone="UTC", **options) if line.entry]


def test_jobs_become_disabled_tasks_with_the_settings_above_them(load):
    backup, echo, cat = load(SAMPLE).json
    assert (backup["title"], backup["command"]) == (
        "Nightly backup",
        "tar czf b-$(date +%F).tgz notes # keep",
    )
    assert (backup["when"], backup["tz"], backup["notify"]) == ("30 2 * * 1-5", "UTC", "report")
    assert (echo["command"], echo["tz"], echo["notify"]) == ('A=b echo "a # b"', "Asia/Tokyo", "failure")
    assert cat["env"]["GREETING"] == " héllo # there " and "MAILTO" not in backup["env"]
    assert [task.state for task in Task.objects.all()] == ["disabled"] * 3


def test_an_imported_job_gets_its_input_variables_and_home(bare_desk, load):
    load(f"HOME={bare_desk.workdir}\nA=$B\n@daily echo $A; pwd; cat # why%one%it's 100\\%")
    run = keepers.finish(bare_desk, tasks.run_now(Task.objects.get()))
    assert run.result == f"$B\n{bare_desk.workdir}\none\nit's 100%"


def test_a_preview_shows_the_same_and_stores_nothing(load):
    previewed = load(SAMPLE, "--preview").json
    assert not Task.objects.exists()
    assert previewed == [task | {"id": None} for task in load(SAMPLE).json]


def test_a_second_import_adds_only_what_is_new(load):
    load(SAMPLE)
    again = load(SAMPLE + "@hourly date\n")
    assert [task["command"] for task in again.json] == ["date"]
    assert again.stderr.count("already runs this command") == 3


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.replace("\n", " \r\n  ").encode("utf-16"),
        SAMPLE.replace("30 2 * * 1-5 ", "30\t2\u00a0*  *\t1-5\t").rstrip().encode(),
    ],
    ids=["windows", "utf-16", "pasted"],
)
def test_a_file_as_people_save_it_reads_the_same(load, saved):
    assert load(saved, "--preview").json == load(SAMPLE, "--preview").json


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("@reboot serve", "background command"),
        ("61 * * * * date", "minute field"),
        ("0 0 30 2 * date", "never fires"),
        ("0 0 * * date", "five time fields"),
        ("0 0 12 * * * date", "seconds"),
        ("0~30 * * * * date", "random"),
        ("@daily %input", "no command"),
        ("@daily date \\", "Join the lines"),
        ("@daily echo hunter2hunter2", "secret"),
        ("CRON_TZ=Mars/Olympus\n@daily date", "CRON_TZ"),
        ("HOME=/no/such/place\n@daily date", "not a folder"),
        ('DEST="/srv\n@daily ls $DEST/', "lack the variable of line 2"),
    ],
)
def test_a_line_that_cannot_be_taken_is_named_and_the_rest_are_imported(load, line, cause):
    vault.store("TOKEN", "hunter2hunter2")
    outcome = load(f"@hourly true\n{line}\n")
    assert [task["command"] for task in outcome.json] == ["true"]
    assert cause in outcome.stderr.partition(f"Line {2 + line.count(chr(10))} is not imported")[2]
    assert "hunter2" not in outcome.stderr


@pytest.mark.parametrize(
    "content", ["", "# only this\n", "@reboot x", "@daily x\n" * 1001, "#" * 500_001], ids=len
)
def test_a_file_with_nothing_to_take_or_past_a_limit_is_bad_input(load, content):
    assert (load(content).code, Task.objects.count()) == (2, 0)


def test_the_user_field_is_seen_from_the_file_or_told():
    system = "17 * * * * root cd / && ls\n@daily deployer ls -l\n@daily /bin/ls -l"
    _, other, lacking = lines = crontab.read(system, zone="UTC")
    assert [line.entry["command"] for line in lines[:2]] == ["cd / && ls", "ls -l"]
    assert ("as deployer" in other.notes[0], "user's name" in lacking.problem) == (True, True)
    assert jobs("@daily sync now")[0]["command"] == "sync now"  # an account, but also a program
    assert "system crontab" in crontab.read("@daily deployer ls", zone="UTC")[0].notes[0]
    assert jobs("@daily deployer ls", system=True)[0]["command"] == "ls"
    assert jobs("@daily root -l", system=False)[0]["command"] == "root -l"


def some_field(chance, low, high):
    first = chance.randint(low, high - 1)
    last, step = chance.randint(first + 1, high), chance.randint(1, 5)
    forms = [
        "*",
        "*",
        f"*/{step}",
        f"{first:02}",
        f"{first}-{last}",
        f"{first}-{last}/{step}",
        f"{first},{last}",
    ]
    return chance.choice(forms)


def test_random_schedules_fire_when_cron_would(wall):
    chance, now = random.Random(1), datetime(2027, 3, 1, 8, tzinfo=UTC)
    ranges = [(0, 59), (0, 23), (1, 28), (1, 12), (0, 7)]
    times = [[some_field(chance, *each) for each in ranges] for _ in range(40)]
    text = "\n".join(
        "".join(each + chance.choice([" ", "\t", "  "]) for each in when) + "true" for when in times
    )
    for when, (_, task) in zip(times, crontab_import.load(text).taken, strict=True):
        assert list(task.rule.upcoming(now, 3)) == list(islice(CronSim(" ".join(when), now), 3)), when


def test_random_input_reaches_the_command_as_it_was_written():
    chance = random.Random(2)
    pieces = ["a", "é", " x", "'", '"', "$HOME", "`id`", "#", "%", ")", "\\n", "-n", ";", "*"]
    for _ in range(60):
        rows = ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(chance.randint(1, 3))]
        (job,) = jobs("@daily cat%" + "%".join(row.replace("%", "\\%") for row in rows))
        shell = subprocess.run(["/bin/sh", "-c", job["command"]], capture_output=True, encoding="utf-8")
        assert shell.stdout == "\n".join(rows) + "\n"


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_crontab_never_crashes_and_no_job_goes_unaccounted_for(wall, seed):
    chance = random.Random(seed)
    noise = [
        *"*/-,@%\\#='\" \t\n\r~?07L\0\x0b\x1c\x85\u2028\ufffd٣²İſ",
        "root ",
        "-n ",
        "9" * 5000,
        "CRON_TZ=",
    ]
    for _ in range(40):
        text = list(SAMPLE)
        for _ in range(chance.randint(1, 12)):
            at = chance.randrange(len(text))
            text[at : at + chance.randint(0, 3)] = chance.choice(noise)
        text = "".join(text)
        report = crontab_import.load(text, preview=True)
        told = [line.number for line, _ in report.taken] + [line.number for line in report.refused]
        assert len(told) == len(set(told)) and not any(task.enabled for _, task in report.taken)
        for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
            assert number in told or line.strip()[:1] in ("", "#") or "=" in line, line
