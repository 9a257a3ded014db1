import pytest

from tests.machines import KEY
from tests.support import postgres
from tests.support.waiting import wait_for

OTHER_KEY = "YW5vdGhlciBrZXksIG9mIHRoZSBzYW1lIGxlbmd0aC4="


@pytest.fixture
def machine(new_site, migrated_postgres):
    url = postgres.new_database(migrated_postgres, copy=True)
    return lambda name, key=KEY: new_site(DATABASE_URL=url, NIGHTDESK_MACHINE=name, NIGHTDESK_KEY=key)


def refusal(site, *arguments):
    outcome = site.cli(*arguments or ("serve", "--role", "worker"))
    assert outcome.code == 1 and "Traceback" not in outcome.stderr
    return outcome.stderr


def test_a_machine_with_another_key_or_a_taken_name_does_not_start(machine):
    attic, stranger, copy = machine("attic"), machine("cellar", OTHER_KEY), machine("attic")
    attic.start("--role", "worker")
    assert not (attic.home / "secrets.key").exists()
    assert "NIGHTDESK_KEY is not the one that the machine “attic” started with" in refusal(stranger)
    assert "Set NIGHTDESK_KEY" in refusal(machine("bare", ""), "secret", "list")
    assert stranger.json("backup", stranger.home)["rows"]
    assert "“attic” is already working" in refusal(copy)
    assert "Stop every machine first" in refusal(stranger, "machine", "rekey")
    # As pasted from a terminal, with no padding.
    listed = machine("cellar", f" {KEY[:-1]}\n").json("task", "list")
    assert (listed, [each["name"] for each in attic.json("machine", "list")]) == ([], ["attic"])


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_key_that_opens_no_secret_does_not_start(database, machine, new_site):
    site = machine("attic") if database == "postgres" else new_site(DATABASE_URL="", NIGHTDESK_KEY=KEY)
    site.json("secret", "set", "TOKEN", stdin="hunter2hunter2")
    site.env["NIGHTDESK_KEY"] = OTHER_KEY
    assert "opens none of the stored secrets" in refusal(site)
    site.env["NIGHTDESK_KEY"] = "hunter2"
    assert "openssl rand -base64 32" in refusal(site)


def test_a_retired_machines_work_ends_or_goes_to_its_successor(machine):
    attic, cellar = machine("attic").start("--role", "worker"), machine("cellar")
    task = attic.json("task", "add", "Job", "--when", "every day at 9:00", "--command", "echo ran")
    attic.json("process", "start", "nap", "--", "sleep", "600")
    assert "Stop it first" in refusal(cellar, "machine", "retire", "attic")
    attic.close()
    cellar.sql("UPDATE assistant_machine SET seen_at = seen_at - interval '1 hour'")
    assert "No other machine" in attic.cli("machine", "retire", "attic").stderr
    cellar.start("--role", "worker")
    waiting = cellar.json("task", "run", task["id"])
    assert waiting["held_for"] == "the machine attic"
    assert cellar.json("process", "show", "nap")["facts"]["process"]["state"] == "unknown"

    assert cellar.json("machine", "retire", "attic")["successor"] == "cellar"

    assert cellar.wait_for_run(waiting["id"])["error"] == "Its machine, attic, was retired."
    wait_for(lambda: cellar.sql("SELECT 1 FROM processes_command WHERE status = 'lost'"))
    assert cellar.wait_for_run(cellar.json("task", "run", task["id"])["id"])["result"] == "ran"
