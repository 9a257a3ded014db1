"""What every command promises, and the commands for profiles and secrets."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from assistant import vault
from assistant.models import Conversation, Profile, Run, Secret

LOCAL = ("--provider", "ollama", "--model", "small")


def test_commands_that_start_together_on_an_empty_folder_all_work(new_site, tmp_path):
    site = new_site(tmp_path / "new" / "home")
    with ThreadPoolExecutor() as pool:
        lists = pool.map(lambda name: site.json(name, "list"), ["profile", "secret", "pause", "run"])
    assert list(lists) == [[]] * 4


def test_a_damaged_database_is_a_sentence(new_site):
    site = new_site(DATABASE_URL="")
    (site.home / "nightdesk.sqlite3").write_text("not a database" * 100)
    outcome = site.cli("chat", "list")
    assert (outcome.code, outcome.stderr) == (1, "The database cannot be used: file is not a database\n")


def test_an_unknown_command_or_kind_of_database_is_a_sentence(new_site):
    outcome = new_site().cli("tasks", "list")
    assert (outcome.code, outcome.stderr) == (2, "There is no command 'tasks'. See `nightdesk --help`.\n")
    assert new_site(DATABASE_URL="mysql://desk").cli("task", "list").stderr.startswith("DATABASE_URL must")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("profile",), "required"),
        (("profile", "add", "x", "--provider", "nobody", "--model", "m"), "not a provider"),
        (("profile", "add", "x", "--provider", "openai", "--model", "m"), "needs an API key"),
        (("profile", "add", "x", *LOCAL, "--key-stdin"), "held no key"),
        (("profile", "add", "x", *LOCAL, "--base-url", "ftp://x"), "server's address"),
        (("profile", "add", " ", *LOCAL), "Name: "),
        (("profile", "remove", "x"), "no model profile named"),
        (("profile", "check"), "no model profile yet"),
        (("secret", "set", "two words"), "letters, digits"),
        (("secret", "set", "EMPTY"), "characters long"),
        (("secret", "remove", "NONE"), "no secret named"),
        (("pause", "answer", 7, "yes"), "no pause 7"),
        (("pause", "approve", "seven"), "seven"),
        (("chat", "send", " "), "empty"),
        (("chat", "send", "caf\udce9"), "not UTF-8"),
        (("chat", "show", 10**30), "no conversation"),
        (("chat", "new", ""), "Title: "),
        (("run", "show", 7), "no run 7"),
        (("run", "list", "--task", 7), "no task 7"),
        (("run", "list", "--limit", -1), "above zero"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_stores_nothing(bare_desk, arguments, cause):
    outcome = bare_desk.cli(*arguments, "--json")
    assert (outcome.code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr and outcome.stderr.count("\n") == 1
    stored = [Profile.objects, Secret.objects, Run.objects, Conversation.objects.exclude(kind="main")]
    assert not any(rows.exists() for rows in stored)


@pytest.mark.parametrize("name", ["serve", "login-link", "profile", "secret", "pause", "chat", "run"])
def test_help_has_an_example(bare_desk, name):
    outcome = bare_desk.cli(name, "--help")
    assert outcome.code == 0
    assert f"example:\n  nightdesk {name}" in outcome.stdout


def test_stored_text_cannot_steer_the_terminal(desk, model):
    model.says("[bold]plain[/bold] \x1b[2J\x9b\r\u202e")
    run = desk.chat("Hello")
    for arguments in [("chat", "show"), ("run", "list"), ("run", "show", run.pk), ("run", "logs", run.pk)]:
        shown = desk.cli(*arguments).stdout
        assert "[bold]plain[/bold]" in shown
        assert shown.replace("\n", "").isprintable()


def test_the_first_profile_is_the_default_until_another_is_chosen(bare_desk):
    def defaults():
        return {row["name"]: row["default"] for row in bare_desk.cli("profile", "list", "--json").json}

    for name in ("one", "two"):
        bare_desk.cli("profile", "add", name, *LOCAL)
    assert defaults() == {"one": True, "two": False}
    bare_desk.cli("profile", "default", "two")
    assert defaults() == {"one": False, "two": True}
    assert bare_desk.cli("profile", "remove", "").code == 2
    bare_desk.cli("profile", "remove", "two")
    assert defaults() == {"one": True}
    assert [notice.heading for notice in bare_desk.notices()] == ["“one” is now the default profile"]


def test_an_edited_profile_is_checked_with_its_new_key_which_is_never_shown(desk, model):
    edit = desk.cli("profile", "edit", "scripted", "--model", "other", "--key-stdin", stdin="sk-new-key\n")
    check = desk.cli("profile", "check", "--json")
    assert (check.code, check.json["ok"], check.json["models"]) == (0, True, list(model.models))
    assert model.requests[0].headers["authorization"] == "Bearer sk-new-key"
    assert model.requests[0].json["model"] == "other"
    assert "sk-new-key" not in edit.stdout + check.stdout + desk.cli("profile", "list", "--json").stdout


def test_a_failed_check_prints_its_json_and_exits_1(desk, model):
    model.fails(401)
    outcome = desk.cli("profile", "check", "scripted", "--json")
    assert (outcome.code, outcome.json["ok"]) == (1, False)
    assert "refused the key" in outcome.stderr


def test_a_secret_is_set_listed_by_name_and_removed(bare_desk):
    bare_desk.cli("secret", "set", "TOKEN", stdin="hunter22\n")
    assert vault.reveal(vault.find("TOKEN")) == "hunter22"
    (row,) = bare_desk.cli("secret", "list", "--json").json
    assert set(row) == {"name", "updated_at"}
    assert datetime.fromisoformat(row["updated_at"]).utcoffset() is not None
    assert bare_desk.cli("secret", "remove", "TOKEN", "--json").json == {"name": "TOKEN"}
    assert not Secret.objects.exists()
