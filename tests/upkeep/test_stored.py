"""Every version opens the data of all earlier ones. `python -m tests.upkeep.stored` adds this version's."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("backup", sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def test_a_stored_waiting_run_goes_on_from_its_pause(new_site, model, backup):
    site = new_site()
    shutil.copy(STORED / "secrets.key", site.home)
    assert site.json("restore", backup)["locked_secrets"] == []
    site.sql("UPDATE assistant_pause SET expires_at = '2999-01-01 00:00:00', recall_at = NULL")
    site.json("profile", "edit", "scripted", "--base-url", model.url)
    [pause] = site.json("pause", "list")
    assert pause["prompt"] == "Which day should it go out?"
    model.says("It goes out on Monday.")

    site.start().json("pause", "answer", pause["id"], "On Monday")

    run = site.wait_for_run(pause["run_id"], "succeeded", "failed")
    assert (run["status"], run["result"]) == ("succeeded", "It goes out on Monday.")
    [request] = model.requests
    assert "draft.md" in request.text and "On Monday" in request.text
    assert not list(site.home.glob("work/*/draft.md")), "The finished call was repeated."
    assert {task["title"] for task in site.json("task", "list")} == {"Renew", "Post"}
    assert "Hello." in [message["text"] for message in site.json("chat", "show")["messages"]]
