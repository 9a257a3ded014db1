"""Every provider's wire format, through the real runner. Holds promise 2, green means done."""

import importlib.util
import json
from itertools import count, repeat
from types import SimpleNamespace

import pytest
from django.utils.module_loading import import_string
from pydantic import TypeAdapter

from assistant import profiles
from assistant.agent import checkup, providers
from assistant.models import Profile
from tests.support import wire_formats
from tests.support.model_server import Handler, ModelServer, Reply, chunk

KEY = "sk-the-profiles-own-key"
FORMATS = {
    "openai-compatible": Handler,
    "openai": wire_formats.Responses,
    "anthropic": wire_formats.Anthropic,
    "google": wire_formats.Google,
}
EVENT_TYPES = {
    "openai-compatible": "openai.types.chat.ChatCompletionChunk",
    "openai": "openai.types.responses.ResponseStreamEvent",
    "anthropic": "anthropic.types.RawMessageStreamEvent",
    "google": "google.genai.types.GenerateContentResponse",
}


@pytest.fixture(params=FORMATS)
def server(request, bare_desk, monkeypatch):
    provider = request.param
    with ModelServer(FORMATS[provider]) as server:
        if provider == "openai":
            monkeypatch.setitem(Profile.OFFICIAL_URLS, "openai", server.url)
        url = server.url.removesuffix("/v1") if provider == "google" else server.url
        server.profile = Profile(name="p", provider=provider, model="scripted", base_url=url)
        profiles.save(server.profile, KEY)
        yield server


def test_a_tool_call_and_its_result_make_the_round_trip(bare_desk, server):
    bare_desk.write("a", "forty-two")
    server.calls("read_file", path="a")
    server.says("It is 42.")
    run = bare_desk.run()
    assert (run.status, run.result, run.error) == ("succeeded", "It is 42.", "")
    assert (run.input_tokens, run.output_tokens) == (200, 40)
    assert b"forty-two" in server.requests[1].raw
    assert KEY in str(server.requests[0].headers)
    assert server.requests[0].path.endswith("/responses") == (server.profile.provider == "openai")
    assert (b'"cache_control"' in server.requests[0].raw) == (server.profile.provider == "anthropic")
    assert (wire_formats.SIGNATURE.encode() in server.requests[1].raw) == (
        server.profile.provider == "google"
    )


def test_the_scripted_events_fit_the_types_of_the_vendors_own_clients():
    for provider, name in EVENT_TYPES.items():
        handler, kind = object.__new__(FORMATS[provider]), TypeAdapter(import_string(name))
        handler.server = SimpleNamespace(ids=count())
        for event in handler.events(Reply("Hi", [("read_file", {"path": "a"})])):
            if b"[DONE]" not in event and b'"ping"' not in event:  # The clients drop these before parsing.
                kind.validate_json(event.partition(b"data: ")[2])


def test_a_stream_that_ends_early_is_tried_again_and_never_green(bare_desk, server):
    for _ in range(5):
        server.says("Half a", finish=None)
    run = bare_desk.run()
    assert (run.status, run.result) == ("failed", "")
    assert "broke off" in run.error and "Tried 5 times" in run.error


def test_a_cut_off_or_empty_reply_is_never_green(bare_desk, server):
    server.says("Half a", finish="length")
    server.says("")
    assert "cut off" in bare_desk.run().error
    assert "empty" in bare_desk.run().error


def test_a_refused_key_is_explained_once_and_not_quoted(bare_desk, server):
    server.fails(400 if server.profile.provider == "google" else 401, f"API key not valid: {KEY}")
    run = bare_desk.run()
    assert "refused the key" in run.error and KEY not in run.error
    assert len(server.requests) == 1
    assert "refused the key" in Profile.objects.get().problem


def test_a_rate_limit_is_retried_no_sooner_than_the_server_asks(bare_desk, server):
    server.fails(429, Retry_After="1")
    run = bare_desk.run()
    assert run.status == "succeeded"
    assert server.requests[1].at - server.requests[0].at >= 1
    assert run.events.filter(text__contains="Trying again").count() == 1


def test_a_key_does_not_follow_a_redirect(bare_desk, server, model):
    server.respond = lambda request: Reply(status=307, headers={"Location": f"{model.url}/chat/completions"})
    assert bare_desk.run().status == "failed"
    assert model.requests == []


def test_a_local_server_is_not_reached_through_a_proxy(bare_desk, server, model, monkeypatch):
    monkeypatch.setenv("http_proxy", model.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    assert bare_desk.run().status == "succeeded"
    assert model.requests == []


def test_the_vendors_variables_reach_no_server(bare_desk, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "from-the-shell")
    # As a worker that starts in such a shell imports it.
    providers.__spec__.loader.exec_module(importlib.util.module_from_spec(providers.__spec__))
    assert bare_desk.run().status == "succeeded"
    assert "from-the-shell" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    "body",
    [b"<html>Hello</html>", b"data: {oops\n\n", b"data: [1]\n\n", b'data: {"a": 1}\n\n', b"\xff\xfe\0\n\n"],
)
def test_garbage_from_a_wrong_address_fails_with_advice(bare_desk, server, body):
    kind = "text/html" if b"html" in body else "text/event-stream"
    for _ in range(6):
        server.says("", raw=[body], headers={"Content-Type": kind})
    error = checkup.check(server.profile).error
    assert server.profile.url in error and "address" in error
    run = bare_desk.run()
    assert run.status == "failed" and "address" in run.error


def test_a_line_without_end_is_given_up(bare_desk, server):
    server.says("", raw=repeat(b"x" * 65536))
    assert "without ending" in bare_desk.run().error


def test_a_checkup_makes_a_real_call_and_lists_the_models(server):
    server.says("ready")
    result = checkup.check(server.profile)
    assert (result.ok, result.reply, result.models) == (True, "ready", list(server.models))


@pytest.mark.parametrize(
    ("status", "words"),
    [(401, "refused the key"), (404, "has no model"), (429, "limiting"), (500, "an error")],
)
def test_a_checkup_explains_a_refusal(server, status, words):
    server.fails(status)
    result = checkup.check(server.profile)
    assert not result.ok and words in result.error


def test_a_checkup_explains_silence_and_a_stopped_server(desk, model, monkeypatch):
    monkeypatch.setattr(checkup, "PATIENCE_SECONDS", 0.2)
    model.hangs()
    assert "no whole reply" in checkup.check(desk.profile).error
    monkeypatch.setattr(checkup, "PATIENCE_SECONDS", 30)
    model.__exit__()
    assert "Check that it is running" in checkup.check(desk.profile).error


def test_an_error_in_mid_stream_is_not_green(desk, model):
    failure = f"data: {json.dumps({'error': {'message': 'Out of memory'}})}\n\n".encode()
    for _ in range(5):
        model.says("", raw=[chunk({"content": "Half"}), failure])
    run = desk.run()
    assert run.status == "failed" and "Out of memory" in run.error and "Unexpected" not in run.error


def test_a_reply_without_end_is_given_up(desk, model):
    model.says("", raw=repeat(chunk({"content": "x" * 20_000})))
    assert "without ending" in desk.run().error
