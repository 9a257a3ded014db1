from decimal import Decimal

import pytest
from pydantic_ai import ModelResponse, RequestUsage

from assistant import costs, wording
from assistant.agent import pricing, providers
from assistant.models import Profile, Run
from scheduler import tasks
from tests.support.model_server import Reply


def calls_for_ever(model):
    model.respond = lambda request: Reply(calls=[("list_files", {})], tokens=(9_000, 1_000))


def test_a_run_stops_at_its_cap_and_the_day_at_its_own_with_one_notice(desk, model, wall, add):
    calls_for_ever(model)
    task = add("every hour", max_tokens="30,000", daily_tokens=50_000)
    for hour in ("09", "10", "11", "12"):
        wall.tick(f"{hour}:00")
        desk.work()
    first, second, *skipped = Run.objects.order_by("pk")
    assert "cap of 30,000 tokens" in first.error and "50,000 tokens a day" in second.error
    assert [run.status for run in skipped] == ["skipped"] * 2 and len(model.requests) == 5
    assert [notice.heading for notice in desk.notices()] == ["Failed: Job", "Capped for today: Job"]

    model.respond = lambda request: Reply("Done.")
    assert desk.finish(tasks.run_now(task)).status == "succeeded"
    wall.tick("2027-03-02 00:00")
    desk.work()
    assert Run.objects.latest("pk").status == "succeeded"


def test_a_typed_price_gives_money_by_run_task_and_day_and_its_cap_holds(desk, model, wall, add):
    calls_for_ever(model)
    assert desk.cli("cost", "price", "Scripted", "$10", " 30.00 ").code == 0
    add("every hour", daily_cost="$0.20")
    wall.tick("09:00")
    desk.work()
    run = Run.objects.get()
    assert run.cost == Decimal("0.24") and "$0.20 a day" in run.error
    totals = {"input_tokens": 18_000, "output_tokens": 2_000, "cost": 0.24, "leaves_out": ""}
    assert desk.cli("cost", "days", "--json").json == [{"day": "2027-03-01", **totals}]
    assert desk.cli("cost", "tasks", "--json").json == [{"title": "Job", **totals}]
    assert desk.cli("cost", "tasks").stdout.split()[-4:] == ["Job", "18,000", "2,000", "$0.24"]


def test_an_unknown_price_is_never_shown_as_free(desk):
    assert desk.run().cost is None
    assert desk.cli("cost", "days", "--json").json[0]["leaves_out"] == "scripted"
    assert desk.cli("cost", "days").stdout.split()[-6:] == ["100", "20", "no", "price", "for", "scripted"]


def test_a_built_in_price_holds_only_at_the_vendors_own_address(db):
    usage = RequestUsage(input_tokens=1_000_000, output_tokens=0)
    response = ModelResponse([], usage=usage, model_name="gpt-4o-mini", provider_name="openai")
    official = providers.Endpoint("openai", Profile.OFFICIAL_URLS["openai"], "gpt-4o-mini", "key")
    local = providers.Endpoint("openai", "http://127.0.0.1:1/v1", "gpt-4o-mini", "key")
    assert (pricing.cost_of(response, official), pricing.cost_of(response, local)) == (Decimal("0.15"), None)


@pytest.mark.parametrize("text", ["1,500", "-1", "nan", "1e9", "", "€2", "1" * 20])
def test_an_unclear_price_is_refused(bare_desk, text):
    assert bare_desk.cli("cost", "price", "--", "m", text, "1").code == 2
    assert not costs.price_of("m")


def test_small_amounts_keep_their_digits():
    amounts = ["0", "0.000420", "0.05", "0.5", "1234.567"]
    shown = ["$0.00", "$0.00042", "$0.050", "$0.50", "$1,234.57"]
    assert [wording.money(Decimal(amount)) for amount in amounts] == shown
