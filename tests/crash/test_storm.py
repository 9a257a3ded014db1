"""The short round of the crash suite, and proof that its audit can fail. `storm/` has the long one."""

from collections import Counter

from tests.crash.storm import audit, blows, round
from tests.crash.storm.load import KINDS
from tests.support.waiting import wait_for

# Ways to spoil the books of a round that passed, each with the fault that the audit must then name.
FORGERIES = {
    "due time": "UPDATE assistant_run SET slots = 0 WHERE id = 1",
    "answer": "UPDATE assistant_pause SET answer = 'something else'",
    "side effect": "UPDATE assistant_call SET arguments = ''",
    "command": "UPDATE assistant_run SET result = 'never printed' WHERE kind = 'command'",
    "download": "DELETE FROM processes_download",
    "notice": "DELETE FROM assistant_message",
    "stuck": "UPDATE assistant_run SET status = 'running' WHERE id = 1",
    "ending": "UPDATE assistant_run SET status = 'failed', error = 'Unexpected error' WHERE id = 2",
}


def test_a_short_round_of_kills_and_freezes_loses_and_repeats_nothing(new_site, tmp_path):
    mix = dict.fromkeys(KINDS, 2)
    with round.begin(new_site(), tmp_path, seed=1, mix=mix, spread=4) as storm:
        # What a blow meets depends on the machine, so each of these waits for its moment.
        storm.blows.deal("kill", "call", patience=90)
        storm.deal([*blows.kills(*blows.LIGHT, *blows.HEAVY), *blows.STOPS], gap=0.15, tries=5)
        storm.blows.thaw()
        wait_for(lambda: storm.successes().keys() == set(KINDS) and storm.load.downloads, 120)
        storm.settle()

    assert storm.faults() == []
    assert {("kill", "call"), ("kill", "tree"), ("stop", "tree")} <= storm.blows.dealt.keys()
    for fault, forgery in FORGERIES.items():
        assert not any(each.startswith(fault) for each in storm.faults())
        storm.load.site.sql(forgery)
        assert any(each.startswith(fault) for each in storm.faults()), forgery


def test_with_no_intents_the_audit_finds_a_side_effect_that_ran_twice(new_site, tmp_path):
    options = {"mix": Counter(effect=1), "spread": 1}
    with round.begin(
        new_site(), tmp_path, seed=1, TRAP="tests.crash.traps.forget_intents", **options
    ) as storm:
        lines = storm.load.lines
        # On a busy machine a kill can come too late, and then the next due time gives it another chance.
        for _ in range(8):
            storm.blows.deal("kill", "call", patience=90)
            wait_for(lambda: not any("stuck: run" in each for each in audit.stuck(storm.load)), 90)
            if len(lines()) > len(set(lines())):
                break

    assert "happened 2 times, and was asked for 1" in " ".join(audit.side_effects(storm.load))
