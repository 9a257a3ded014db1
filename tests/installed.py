"""Tries an installed Nightdesk from outside the checkout: python -m tests.installed VENV"""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch
from urllib.request import ProxyHandler, build_opener

from tests.support import site as sites
from tests.support.model_server import ModelServer
from tests.support.waiting import wait_for

# Makes a session as signing in does, and prints its key.
SIGN_IN = """
from django.contrib.auth.models import User
from django.test import Client
(owner := User.objects.get()).set_password("a long password")
owner.save()
(client := Client()).force_login(owner)
print(client.session.session_key)
"""


def plain(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def check_pins(venv):
    lines = (sites.ROOT / "constraints.txt").read_text().splitlines()
    pinned = {plain(line.partition("==")[0]) for line in lines}
    listing = subprocess.check_output([venv / "bin/python", "-m", "pip", "list", "--format=json"], cwd=venv)
    installed = {plain(package["name"]) for package in json.loads(listing)}
    loose = installed - pinned - {"nightdesk", "pip", "setuptools"}
    assert not loose, f"constraints.txt has no pin for {sorted(loose)}"


def check_pages(site):
    browser = build_opener(ProxyHandler({}))
    browser.addheaders = [("Cookie", f"nightdesk_session={site.python(SIGN_IN).strip()}")]
    first = browser.open(site.url).read().decode()
    pages = {"/admin/", *re.findall(r'<a [^>]*href="(/[^"#?]*)"', first)}
    text = first + "".join(browser.open(site.url + page).read().decode() for page in pages)
    files = set(re.findall(r'"(/static/[^"#]+)', text))
    assert len(pages) > 5 and len(files) > 5, (pages, files)
    assert all(browser.open(site.url + file).read() for file in files)
    print(f"{len(pages)} pages and {len(files)} static files")


def check_work(site, model):
    model.calls("read_file", path="none.txt")
    model.says("All quiet.")
    for action, text in (("--remind", "Stretch"), ("--assistant", "Look around."), ("--command", "true")):
        task = site.json("task", "add", text, "--when", "in 1 second", action, text)
        [run] = wait_for(lambda task=task: site.json("run", "list", "--task", task["id"]))
        run = site.wait_for_run(run["id"])
        assert run["status"] == "succeeded", run
    try:
        assert site.json("process", "start", "nap", "--", "sleep", "60")["status"] == "running"
    finally:
        assert site.json("process", "stop", "nap")["status"] == "stopped"
    assert site.json("backup", "backup.zip")["rows"] and site.json("prune")["days"]
    print("A reminder, an assistant run, a command task, a background command and a backup")


def main(venv):
    check_pins(venv)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple(sites, ROOT=folder, MANAGE=[str(venv / "bin/nightdesk")]),
        ModelServer() as model,
        chdir(folder),
    ):
        site = sites.Site(Path(folder, "home"), PYTHONPATH="")
        try:
            site.use(model).start()
            check_pages(site)
            check_work(site, model)
            assert site.stop() == 0 and "Traceback" not in site.output and "Warning" not in site.output
        finally:
            site.close()
            print(site.output if site.log and sys.exc_info()[0] else "", end="")


main(Path(sys.argv[1]).absolute())
