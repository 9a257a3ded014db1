import os
import re
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from assistant.site import address
from tests.support.waiting import wait_for


def test_a_first_start_prints_its_address_and_a_link_that_works(new_site, tmp_path):
    site = new_site(tmp_path / "new").start()
    (link,) = re.findall(r"set your password: (\S+)", site.output)
    assert link.startswith(site.url) and site.sign_in_url().startswith(site.url)
    assert site.get(urlsplit(link).path) in (200, 302)
    assert site.home.stat().st_mode & 0o077 == 0


def test_a_second_serve_on_the_same_folder_is_told_where_the_first_is(site):
    second = site.cli("serve", "--port", 0)
    assert second.code == 1
    assert f"already running on {site.home} at {site.url}" in second.stderr
    assert site.get("/healthz") == 200


def test_a_taken_port_names_its_holder(new_site):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        outcome = new_site().cli("serve", "--port", port)
    assert outcome.code == 1
    assert outcome.stderr.startswith(f"Port {port} is held by ")
    assert f"(pid {os.getpid()})" in outcome.stderr or psutil.MACOS  # There it takes root to see.


@pytest.mark.parametrize("flags", [("--port", 70000), ("--port", "x"), ("--role", "clock")])
def test_a_bad_flag_is_bad_input(bare_desk, flags):
    outcome = bare_desk.cli("serve", *flags)
    assert outcome.code == 2
    assert str(flags[1]) in outcome.stderr


def test_a_data_folder_may_have_a_long_path(new_site, tmp_path):
    site = new_site(tmp_path / ("long name " * 20).strip()).start()
    site.plan({"seconds": 1, "action": "remind", "text": "Stretch"})
    assert site.wait_for_run(1)["status"] == "succeeded"


def test_pages_alone_are_unhealthy_until_a_worker_joins_them(new_site):
    web = new_site().start("--role", "web")
    assert web.get("/healthz") == 503
    assert "Nothing is there to run this" in web.cli("chat", "send", "Hello").stderr
    worker = new_site(web.home).start("--role", "worker")
    wait_for(lambda: web.get("/healthz") == 200)
    worker.kill()
    assert web.get("/healthz") == 503


def test_with_only_the_public_url_set_it_listens_on_loopback(new_site):
    site = new_site(NIGHTDESK_PUBLIC_URL="https://desk.example.org").start()
    listening = [each.laddr for each in site.server.net_connections() if each.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", site.port)]
    assert f"listening at http://127.0.0.1:{site.port}" in site.output
    assert site.sign_in_url().startswith("https://desk.example.org/")
    assert site.get("/healthz", Host="desk.example.org") == 200


def test_listening_everywhere_accepts_the_names_of_this_machine(data_dir, settings, monkeypatch):
    settings.ALLOWED_HOSTS = []
    # Loopback stands in for every interface, so that the test opens no port to the network.
    monkeypatch.setattr(address, "EVERYWHERE", {"127.0.0.1": "127.0.0.1"})
    with address.listen("127.0.0.1", 0):
        assert socket.gethostname() in settings.ALLOWED_HOSTS
        assert "*" not in settings.ALLOWED_HOSTS
