"""Promise 6: secrets never reach the model, a log or a page."""

import json
import logging
from base64 import b64encode
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ValidationError
from django.db import connection
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from assistant import pauses, profiles, vault
from assistant.models import Pause, Run
from assistant.redaction import Redactor
from assistant.site.logs import RedactingFormatter
from tests.support.waiting import wait_for

SECRET = "tok-5ecret/Value9"
VALUES = st.lists(st.text('xyz"/é', min_size=4, max_size=8), min_size=1, max_size=3)


def database_bytes():
    path = Path(connection.settings_dict["NAME"])
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def test_a_secret_is_in_no_row_request_or_log_line(desk, model):
    vault.store("TOKEN", SECRET)
    profiles.save(desk.profile, "sk-a-profiles-key")
    desk.write("a", f"token={SECRET}")
    model.says(SECRET, calls=[("read_file", {"path": "a"}), (SECRET, {}), ("ask_user", {"question": SECRET})])
    model.fails(400, f"Bad {SECRET}")
    run = desk.answer(desk.run_until_paused(f"Use {SECRET}"), SECRET)
    model.says(SECRET)
    assert "[secret:TOKEN]" in run.error and desk.chat(SECRET).result == "[secret:TOKEN]"
    line = RedactingFormatter().format(logging.makeLogRecord({"msg": SECRET}))
    everything = database_bytes() + b"".join(request.raw for request in model.requests) + line.encode()
    assert everything.count(SECRET.encode()) == everything.count(b"sk-a-profiles-key") == 0


def test_a_draft_holds_back_a_secret_that_is_split_across_chunks(desk, model):
    vault.store("TOKEN", SECRET)
    hold, run = model.hangs(f"It is {SECRET[:9]}", SECRET[9:]), desk.queue()
    with desk.working():
        draft = wait_for(lambda: Run.objects.get().draft)
        hold.set()
    assert (draft, desk.finish(run).result) == ("It is ", "It is [secret:TOKEN]")


def test_a_credential_goes_into_the_file_and_nowhere_else(desk, model):
    model.calls("write_file", path="env", content="T=[secret:TOKEN]", secrets=["token"])
    pause = desk.run_until_paused(allow=["write"])
    assert pause.kind == "credential"
    pauses.answer(pause, SECRET)
    desk.work()
    assert desk.approve(Pause.objects.open().get()).status == "succeeded"
    assert (desk.read("env"), (desk.workdir / "env").stat().st_mode & 0o777) == (f"T={SECRET}", 0o600)
    assert (database_bytes() + model.requests[1].raw).count(SECRET.encode()) == 0


def test_rewriting_a_file_does_not_put_a_marker_in_place_of_its_secret(desk, model):
    vault.store("TOKEN", SECRET)
    desk.write("env", SECRET)
    model.calls("write_file", path="env", content="[secret:TOKEN]\nMORE=1")
    desk.run(allow=["write"])
    assert desk.read("env") == SECRET


def test_a_missing_key_file_fails_the_run_plainly_and_is_not_replaced(desk, model, data_dir):
    profiles.save(desk.profile, "sk-a-profiles-key")
    (data_dir / "secrets.key").unlink()
    assert "secrets.key is missing" in desk.run().error
    assert not model.requests and not (data_dir / "secrets.key").exists()


@pytest.mark.parametrize("found", [None, b"\xff", Fernet.generate_key()], ids=["none", "damaged", "another"])
def test_no_secret_is_stored_beside_locked_ones_and_the_refusal_names_them(desk, data_dir, found):
    profiles.save(desk.profile, "sk-a-profiles-key")
    desk.cli("heartbeat", "set", stdin="http://127.0.0.1:1/ping")
    (path := data_dir / "secrets.key").unlink()
    if found is not None:
        path.write_bytes(found)
    refused = desk.cli("secret", "set", "TOKEN", stdin=SECRET)
    assert refused.code == 1 and "remove them: delivery/heartbeat, profile/scripted." in refused.stderr
    assert "The key to 2 secrets is not here" in desk.cli("backup", desk.workdir).stdout
    desk.cli("heartbeat", "remove")
    profiles.remove(desk.profile)
    if found == b"\xff":
        assert "or delete it" in desk.cli("secret", "set", "TOKEN", stdin=SECRET).stderr
        path.unlink()
    assert desk.cli("secret", "set", "TOKEN", stdin=SECRET).code == 0


def test_secrets_are_masked_again_once_the_right_key_file_is_back(desk, data_dir):
    vault.store("TOKEN", SECRET)
    path = data_dir / "secrets.key"
    right = path.read_bytes()
    path.write_bytes(Fernet.generate_key())
    vault.redactor()
    path.write_bytes(right)
    assert vault.redact(SECRET) == "[secret:TOKEN]"


def test_a_stored_key_does_not_move_to_another_server(desk):
    profiles.save(desk.profile, "sk-a-profiles-key")
    desk.profile.base_url = "http://127.0.0.1:1/v1"
    with pytest.raises(ValidationError, match="Enter it again"):
        profiles.save(desk.profile)


@examples(derandomize=True, deadline=None, database=None)
@given(VALUES, st.data())
def test_no_value_survives_redaction_and_a_second_pass_changes_nothing(values, data):
    redact = Redactor({f"S{n}": value for n, value in enumerate(values)})
    text = "".join(data.draw(st.lists(st.sampled_from([*values, *"xyz \0"]))))
    masked = redact(text)
    assert not any(value in masked for value in values)
    assert redact(masked) == masked
    assert not set("xyz") & set(redact(json.dumps(values[0], ensure_ascii=False)))


@examples(derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_a_draft_shows_no_part_of_a_secret_even_when_another_is_its_beginning(values):
    longer = values[0] + "xy" + values[-1]
    redact = Redactor({f"S{n}": value for n, value in enumerate([*values, longer])})
    assert {redact.unfinished(f"A {longer[:n]}") for n in range(len(longer))} == {"A "}


@pytest.mark.parametrize("before", ["", "x:", "git:", "me:"])
@pytest.mark.parametrize("after", ["", "\n", "@h"])
def test_a_secret_is_masked_inside_longer_base64(before, after):
    value = "tok-7c1f09e2b6a4"
    masked = Redactor({"T": value})(b64encode(f"{before}{value}{after}".encode()).decode())
    head, tail = masked.split("[secret:T]")
    assert len(head) <= len(before) * 4 // 3 + 1 and len(tail.rstrip("=")) <= len(after) * 4 // 3 + 2
