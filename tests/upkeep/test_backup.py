import json
import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import pytest
import time_machine
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import connection, models
from django.utils import timezone
from django_q.models import Schedule

from assistant import vault
from assistant.backups import archive, shelf, tables
from assistant.models import Event, Run
from assistant.runtime import housekeeping, lock
from tests.support import postgres

AWKWARD = "Tab\t 'single' \"double\" back\\slash \\u0000 \\N %s\r\nnaïve 🌙"
VALUES = {
    models.BooleanField: True,
    models.DateTimeField: datetime(2027, 3, 28, 1, 30, 5, 123456, UTC),
    models.DateField: date(2027, 2, 28),
    models.TimeField: time(22, 30),
    models.DurationField: timedelta(days=3, microseconds=7),
    models.DecimalField: Decimal("12.34"),
    models.FloatField: 0.1 + 0.2,
    models.IntegerField: 3,
    models.JSONField: {"text": [AWKWARD, None, 1.5]},
    models.UUIDField: uuid.UUID(int=2**100),
    models.BinaryField: b"\0\xff",
    models.TextField: AWKWARD,
    models.CharField: "x",
}


def own_models():
    ours = [
        each for each in apps.get_models() if each._meta.app_label in ("assistant", "processes", "scheduler")
    ]
    passing = ("Heartbeat", "Machine", "SignInLink")
    return [each for each in ours if each.__name__ not in passing and not each._meta.proxy]


def fill_every_table():
    """Runs in a site. One row of each model, whatever the models are, with every field set."""
    made = {}

    def make(model):
        if model not in made:
            row = model()
            for field in model._meta.concrete_fields:
                if field.is_relation and not field.null:
                    setattr(row, field.name, make(field.related_model))
                elif not (field.is_relation or field.auto_created):
                    setattr(row, field.name, next(v for kind, v in VALUES.items() if isinstance(field, kind)))
            made[model] = model._base_manager.bulk_create([row])[0]
        return made[model]

    for each in own_models():
        make(each)
    scope = made[Run].conversation
    scope.audience.add(scope)
    print_every_table()


def print_every_table():
    for each in own_models():
        print(each.__name__, list(each._base_manager.order_by("pk").values()))
    print(list(Run.objects.get().conversation.audience.values_list("pk")))


def inside(site, function, then=""):
    return site.python(f"from {__name__} import *; {function.__name__}(); {then}")


def rewritten(path, change):
    """A well-formed copy, with changed members."""
    with ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    manifest = json.loads(members[archive.MANIFEST])
    change(manifest, members)
    with ZipFile(copy := path.with_name("changed.zip"), "w") as new:
        for name, data in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            new.writestr(name, data)
    return copy


def rows_in(path, table):
    with ZipFile(path) as file:
        return [row for line in file.read(f"tables/{table}.jsonl").splitlines() for row in json.loads(line)]


@pytest.fixture
def backup(bare_desk, tmp_path):
    bare_desk.queue("In the backup.")
    assert bare_desk.cli("backup", tmp_path / "backup.zip").code == 0
    return tmp_path / "backup.zip"


def test_every_table_goes_from_sqlite_to_postgresql_and_back(new_site, tmp_path):
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed, so moving a backup there is not tested.")
    first, last = new_site(DATABASE_URL=""), new_site(DATABASE_URL="")
    before = inside(first, fill_every_table)
    first.sql("INSERT INTO auth_group (name) VALUES (?)", "nul\0here")
    first.json("backup", tmp_path / "up.zip")
    with postgres.server() as url:
        middle = new_site(DATABASE_URL=url)
        middle.sql("CREATE TABLE messages_of_another_program AS SELECT 1 AS one")
        middle.json("restore", tmp_path / "up.zip")
        assert middle.sql("SELECT * FROM messages_of_another_program") == [{"one": 1}]
        group = "from django.contrib.auth.models import Group; print(Group.objects.create(name='new').pk)"
        assert inside(middle, print_every_table, group) == before + "2\n"
        broken = rewritten(tmp_path / "up.zip", lambda m, _: m["rows"].update(scheduler_task=9))
        assert middle.cli("restore", broken, "--replace").code == 2
        middle.sql("INSERT INTO assistant_machine VALUES (1, 'attic', '', '', now())")
        middle.json("backup", tmp_path / "down.zip")
        assert "the disk of attic waits" in middle.cli("restore", tmp_path / "down.zip", "--replace").stderr
    last.json("restore", tmp_path / "down.zip")
    assert inside(last, print_every_table) == before.replace("'machine': 'x'", "'machine': 'local'")
    assert not last.sql("SELECT * FROM assistant_machine")
    assert last.sql("SELECT name FROM auth_group ORDER BY id") == [{"name": "nul\ufffdhere"}, {"name": "new"}]


def test_a_backup_shows_one_moment_and_keeps_no_writer_waiting(bare_desk, tmp_path, monkeypatch):
    bare_desk.queue("Before.")
    events, read = Event.objects.count(), tables.read

    def write():
        bare_desk.queue("During.").events.create(seq=99, kind="status", text="During.")
        connection.close()

    def read_after_a_write(table, names):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(write).result(5)
        return read(table, names)

    monkeypatch.setattr(tables, "read", read_after_a_write)
    archive.write(path := tmp_path / "backup.zip")
    assert (len(rows_in(path, "assistant_run")), len(rows_in(path, "assistant_event"))) == (1, events)
    assert Run.objects.count() > 20


def test_a_backup_is_private_and_holds_no_key_secret_or_sign_in(bare_desk, data_dir, tmp_path):
    vault.store("TOKEN", "very-secret")
    Session.objects.create(session_key="signed-in-key", expire_date=timezone.now())
    outcome = bare_desk.cli("backup", tmp_path)
    [path] = tmp_path.iterdir()
    assert f"not the key. Keep a copy of {data_dir}/secrets.key" in outcome.stdout
    assert path.stat().st_mode & 0o777 == 0o600
    with ZipFile(path) as file:
        whole = b"".join(map(file.read, file.namelist())).decode()
    assert "TOKEN" in whole
    assert not [
        x for x in ("very-secret", "signed-in-key", (data_dir / "secrets.key").read_text()) if x in whole
    ]


def test_a_backup_writes_over_no_file_unasked(bare_desk, backup, data_dir):
    backup.write_text("mine")
    assert (bare_desk.cli("backup", backup).code, backup.read_text()) == (2, "mine")
    assert "no folder" in bare_desk.cli("backup", backup.parent / "none" / "x.zip").stderr
    assert bare_desk.cli("backup", data_dir / "secrets.key", "--replace").code == 2
    assert bare_desk.cli("backup", backup, "--replace").code == 0


def flipped(path):
    data = bytearray(path.read_bytes())
    with ZipFile(path) as file:
        data[file.getinfo("tables/assistant_run.jsonl").header_offset + 100] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no file"),
        (lambda path: path.write_bytes(b""), "not a Nightdesk backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "cut short"),
        (flipped, "is damaged"),
        (lambda path: rewritten(path, lambda m, _: m.pop("rows")).replace(path), "is damaged"),
        (lambda path: rewritten(path, lambda m, _: m.update(format=2)).replace(path), "newer Nightdesk"),
        (
            lambda path: rewritten(
                path, lambda m, _: m["migrations"].append(["assistant", "9999_x"])
            ).replace(path),
            "newer Nightdesk",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused(bare_desk, backup, spoil, cause):
    bare_desk.queue("After the backup.")
    spoil(backup)
    outcome = bare_desk.cli("restore", backup, "--replace")
    assert (outcome.code, Run.objects.count()) == (2, 2)
    assert cause in outcome.stderr


def test_a_restore_replaces_no_data_unasked_and_nothing_under_a_serve(bare_desk, backup, monkeypatch):
    bare_desk.queue("After the backup.")
    unasked = bare_desk.cli("restore", backup)
    monkeypatch.setattr(lock, "PATIENCE", 0.1)
    with lock.take("worker"):
        served = bare_desk.cli("restore", backup, "--replace")
    assert (unasked.code, served.code, Run.objects.count()) == (1, 1, 2)
    assert "--replace" in unasked.stderr and "already running" in served.stderr


def test_a_restore_mends_a_ruined_database_and_says_that_the_key_is_missing(new_site, tmp_path):
    site = new_site(DATABASE_URL="")
    site.json("secret", "set", "TOKEN", stdin="very-secret")
    site.json("process", "start", "later", "--", "sleep", "60")
    site.json("backup", tmp_path / "backup.zip")
    (site.home / "nightdesk.sqlite3").write_text("ruined" * 100)
    (site.home / "secrets.key").unlink()

    outcome = site.cli("restore", tmp_path / "backup.zip", "--replace", "--json")

    assert outcome.json["locked_secrets"] == ["TOKEN"] and "Copy the secrets.key" in outcome.stderr
    assert Path(outcome.json["replaced"]).read_text() == "ruined" * 100
    assert len(site.sql("SELECT * FROM django_q_ormq")) == 1, "The queued launch has no message."
    assert site.sql("PRAGMA journal_mode") == [{"journal_mode": "wal"}]


def test_a_backup_precedes_a_migration_and_is_migrated_when_restored(new_site):
    site = new_site()
    site.json("chat", "new", "Kept")
    assert site.cli("migrate", "auth", "0011").code == 0
    shutil.rmtree(site.home / "backups")

    assert "A backup of it is in" in site.cli("chat", "list").stderr

    [path] = (site.home / "backups").glob("before-migration-*.zip")
    with ZipFile(path) as file:
        assert b"0012_alter_user_first_name" not in file.read(archive.MANIFEST)
    site.sql(
        "INSERT INTO django_migrations (app, name, applied) VALUES ('assistant', '9999_x', '2027-01-01')"
    )
    assert "A newer Nightdesk" in site.cli("chat", "list").stderr
    replaced = site.json("restore", path, "--replace")["replaced"]
    assert site.sql("SELECT * FROM django_migrations WHERE name LIKE '0012_alter_user_first_name%'")
    assert site.sql("SELECT * FROM assistant_conversation WHERE title = 'Kept'")
    assert rows_in(replaced, "assistant_conversation")


def test_tries_of_a_failing_migration_do_not_push_out_the_earlier_versions_backup(bare_desk, backup):
    earlier = rewritten(backup, lambda m, _: m["migrations"].pop())
    earlier = earlier.replace(shelf.place("").with_name("before-migration-20200101-000000Z.zip"))
    for day in range(1, 5):
        with time_machine.travel(datetime(2030, 1, day, tzinfo=UTC)):
            latest = shelf.add(shelf.BEFORE_MIGRATION, shelf.KEPT_BEFORE_MIGRATION)
    assert shelf.made(shelf.BEFORE_MIGRATION) == [earlier, latest]


def test_each_night_adds_one_backup_and_drops_the_oldest(bare_desk, settings, monkeypatch):
    settings.KEEP_BACKUPS = 2
    shelf.folder().mkdir()
    for name in ("nightly-20200101-000000Z.zip", "nightly-20200102-000000Z.zip", "nightly-mine.zip"):
        (shelf.folder() / name).touch()
    with monkeypatch.context() as patch:
        patch.setattr(housekeeping, "RECENT_SECONDS", -1)
        housekeeping.nightly()
    housekeeping.nightly()  # delivered again
    second, newest, mine = sorted(shelf.folder().iterdir())
    assert (second.name, mine.name) == ("nightly-20200102-000000Z.zip", "nightly-mine.zip")
    assert rows_in(newest, "django_content_type")


def test_a_failed_nightly_backup_is_announced_and_pruning_goes_on(bare_desk):
    shelf.folder().write_text("in the way")
    Session.objects.create(session_key="old", expire_date=timezone.now())
    housekeeping.nightly()
    assert [notice.heading for notice in bare_desk.notices()] == ["The nightly backup failed"]
    assert not Session.objects.exists()


def test_the_night_is_planned_once_by_the_machines_clock(bare_desk, monkeypatch):
    monkeypatch.setattr("assistant.zones.machine", lambda: "Asia/Tokyo")
    housekeeping.plan()
    housekeeping.plan()
    due = Schedule.objects.get().next_run
    assert due.time() == time(18, 40) and timedelta(0) < due - timezone.now() <= timedelta(days=1)
