"""The commands `chat`, `pause` and `run`."""

import pytest


@pytest.fixture
def question(desk, model):
    model.calls("ask_user", question="Which day?")
    return desk.run_until_paused()


@pytest.fixture
def approval(desk, model):
    model.calls("write_file", path="note", content="text")
    return desk.run_until_paused()


def test_a_message_sent_with_no_serve_is_kept_and_the_command_says_so(desk):
    sent = desk.cli("chat", "send", "Hello", "--json")
    assert sent.code == 0 and "Nothing is there to run this" in sent.stderr
    desk.work()
    messages = desk.cli("chat", "show", "--json").json["messages"]
    assert [(each["kind"], each["text"]) for each in messages] == [("user", "Hello"), ("assistant", "Done.")]
    (run,) = desk.cli("run", "list", "--json").json
    assert (run["id"], run["task_id"], run["input_tokens"]) == (sent.json["run_id"], None, 100)


def test_chat_send_answers_a_lone_question_and_says_so(desk, question):
    assert desk.cli("chat", "send", "--as-chat", "Hello", "--json").json["answered_pause_id"] is None
    assert f"answered pause {question.pk}: Which day?" in desk.cli("chat", "send", "Friday").stdout
    question.refresh_from_db()
    assert question.answer == "Friday"


def test_chat_send_never_settles_an_approval(desk, approval):
    assert "still waiting" in desk.cli("chat", "send", "yes").stderr
    assert [row["id"] for row in desk.cli("pause", "list", "--json").json] == [approval.pk]


def test_chat_send_with_several_pauses_lists_them_and_sends_nothing(desk, question, approval):
    outcome = desk.cli("chat", "send", "yes")
    assert outcome.code == 2
    assert question.prompt in outcome.stderr and approval.prompt in outcome.stderr
    assert len(desk.cli("run", "list", "--json").json) == 2


def test_a_second_answer_exits_1(desk, question):
    assert (
        desk.cli("pause", "answer", question.pk, "-", "--json", stdin="Friday\n").json["answer"] == "Friday"
    )
    second = desk.cli("pause", "answer", question.pk, "Monday")
    assert second.code == 1 and "Only the first answer counts" in second.stderr


def test_an_expired_pause_is_not_listed_and_a_late_answer_exits_1(desk, question, time_machine):
    time_machine.move_to(question.expires_at)
    assert desk.cli("pause", "list", "--json").json == []
    late = desk.cli("pause", "answer", question.pk, "Friday")
    assert late.code == 1 and "Too late" in late.stderr


def test_an_approval_shows_its_change_and_can_be_given_for_always(desk, approval):
    assert "+text" in desk.cli("pause", "list").stdout
    assert desk.cli("pause", "approve", approval.pk, "--always").code == 0
    desk.work()
    assert desk.read("note") == "text"
    assert approval.run.conversation.grants.exists()


def test_a_denial_carries_its_note_to_the_model(desk, model, approval):
    desk.cli("pause", "deny", approval.pk, "--note", "Not today")
    desk.work()
    assert "Not today" in model.requests[-1].text


def test_setting_a_secret_lets_the_run_that_needs_it_go_on(desk, model):
    model.calls("write_file", path="note", content="[secret:TOKEN]", secrets=["TOKEN"])
    pause = desk.run_until_paused(allow=["write", "secret:TOKEN"])
    assert desk.cli("chat", "send", "hunter22").code == 2
    desk.cli("secret", "set", "TOKEN", stdin="hunter22")
    assert desk.finish(pause.run).status == "succeeded"
    assert desk.read("note") == "hunter22"


def test_a_conversation_is_made_renamed_archived_and_deleted(bare_desk):
    cli = bare_desk.cli
    pk = cli("chat", "new", "Trip", "--json").json["id"]
    assert cli("chat", "rename", pk, "Rome", "--json").json["title"] == "Rome"
    assert cli("chat", "archive", pk, "--json").json["archived"]
    assert not cli("chat", "archive", pk, "--undo", "--json").json["archived"]
    cli("chat", "send", "--conversation", pk, "Hello")
    assert cli("chat", "delete", pk, "--json").json["moved"] == ["1 unfinished chat turn"]
    (main,) = cli("chat", "list", "--json").json
    assert cli("chat", "delete", main["id"]).code == 2


def test_a_hidden_scope_is_not_a_conversation_to_show(desk):
    assert desk.cli("chat", "show", desk.queue().conversation_id).code == 2


def test_a_task_s_run_is_cancelled_once_and_retried_as_a_new_run(desk):
    task = desk.cli("task", "add", "Job", "--when", "in 5 minutes", "--assistant", "Work", "--json").json[
        "id"
    ]
    first = desk.cli("task", "run", task, "--json").json["id"]
    assert desk.cli("run", "retry", first).code == 1
    assert desk.cli("run", "cancel", first, "--json").json["status"] == "cancelled"
    assert desk.cli("run", "cancel", first).code == 1
    second = desk.cli("run", "retry", first, "--json").json["id"]
    desk.chat("Not the task's")
    listed = desk.cli("run", "list", "--task", task, "--json").json
    assert [(run["id"], run["task_id"]) for run in listed] == [(second, task), (first, task)]
    assert len(desk.cli("run", "list", "--limit", 1, "--json").json) == 1
    assert "Done." in [event["text"] for event in desk.cli("run", "logs", second, "--json").json["events"]]
