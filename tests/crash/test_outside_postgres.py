"""Two machines, played by two data folders, share one bot."""

import shutil

from tests.crash.test_postgres import BEAT, database_url  # noqa: F401
from tests.support.bot_server import TOKEN
from tests.support.waiting import wait_for

OWNER = "from assistant.models import Bot; print(Bot.objects.get().owner.pid)"


def test_one_machine_polls_and_the_other_takes_over(database_url, new_site, bot_api):  # noqa: F811
    sites = [new_site(DATABASE_URL=database_url) for _ in range(2)]
    code = sites[0].json("telegram", "connect", "--api-url", bot_api.url, stdin=TOKEN)["code"]
    shutil.copy(sites[0].home / "secrets.key", sites[1].home)
    for site in sites:
        site.start(SLOW_POLL_SECONDS=BEAT)
    bot_api.says(code)
    bot_api.shown("Paired.")
    pid = int(sites[0].python(OWNER))
    (polling,) = [site for site in sites if pid in [process.pid for process in site.processes()]]
    wait_for(lambda: bot_api.is_polled)
    assert (bot_api.conflicts, len(bot_api.messages)) == (0, 1)
    polling.kill()
    bot_api.says("Anyone there?")
    assert "profile" in bot_api.shown("No reply")["text"]
    assert "Traceback" not in sites[0].output + sites[1].output
