"""Adds a stored data set for this version: python -m tests.upkeep.stored

It writes over this version's file. Those of released versions stay, and every later version must open them.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.support.model_server import ModelServer
from tests.support.site import Site

HERE = Path(__file__).parent


def fill(site, model):
    site.use(model)
    shutil.copy(HERE / "secrets.key", site.home)
    site.json("secret", "set", "BLOG_TOKEN", stdin="not-a-real-token")
    site.start()
    model.says("Hello.")
    site.wait_for_run(site.send("Good evening."))
    yearly = ("--when", "0 9 1 1 *", "--tz", "Europe/Paris")
    reminder = site.json("task", "add", "Renew", *yearly, "--remind", "Renew the domain.")
    site.json("task", "run", reminder["id"])
    task = site.json("task", "add", "Post", *yearly, "--assistant", "Draft a post.", "--allow", "write")
    model.calls("write_file", path="draft.md", content="A draft.")
    model.calls("ask_user", question="Which day should it go out?")
    site.wait_for_run(site.json("task", "run", task["id"])["id"], "waiting")
    site.json("task", "disable", task["id"])  # Or it would be due on the day that the file is opened.
    site.stop()
    site.sql("DELETE FROM assistant_heartbeat")  # They name this machine.


with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
    scratch = Site(Path(folder, "home"))
    try:
        fill(scratch, server)
    finally:
        scratch.close()
    print(scratch.json("backup", HERE / f"{version('nightdesk')}.zip", "--replace")["path"])
