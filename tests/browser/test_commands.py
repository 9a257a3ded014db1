import socket

from playwright.sync_api import expect

from tests.support.commands import free_port, web_server


def test_a_server_is_started_seen_to_be_well_stopped_and_its_port_seen_free(page, tmp_path):
    def fact(name):
        return page.get_by_role("region", name=f"{name} check")

    port = free_port()
    page.get_by_role("link", name="Commands", exact=True).click()
    page.get_by_role("link", name="Start a command").click()
    page.get_by_label("Name").fill("preview")
    page.get_by_label("Command", exact=True).fill(f"until [ -e go ]; do sleep 0.05; done; {web_server(port)}")
    page.get_by_label("Working directory").fill(str(tmp_path))
    page.get_by_label("Port", exact=True).fill(str(port))
    page.get_by_label("Health URL").fill("/")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(fact("Port")).to_contain_text(f"Nothing listens on port {port}")

    (tmp_path / "go").touch()
    good = {"Output": "Written", "Process": "Alive", "Port": "Listening", "Service": "Healthy"}
    for name, state in good.items():
        expect(fact(name).locator(".badge.good")).to_have_text(state)
    expect(page.get_by_role("log", name="Output")).to_contain_text("Serving HTTP")

    page.get_by_role("link", name="Ports").click()
    page.get_by_role("row", name=str(port)).get_by_role("link", name="preview").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("main")).to_contain_text(f"Port {port} was seen free")
    expect(fact("Process")).to_contain_text("Gone")
    expect(fact("Port")).to_contain_text(f"Port {port} is free")
    socket.create_server(("127.0.0.1", port)).close()
