import hashlib

from playwright.sync_api import expect

from tests.support.file_server import BODY


def test_a_download_is_followed_paused_resumed_and_verified(page, files, tmp_path):
    files.stalls()
    content = page.locator("main")
    page.get_by_role("link", name="Downloads").click()
    page.get_by_role("link", name="New download").click()
    page.get_by_label("Address").fill(files.url)
    page.get_by_label("Save to").fill(str(tmp_path))
    page.get_by_label("SHA-256").fill(f"{hashlib.sha256(BODY).hexdigest().upper()}  data.bin")
    page.get_by_role("button", name="Download").click()
    expect(content).to_contain_text("400 bytes of 1000 bytes")
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").click()
    expect(content).to_contain_text("the SHA-256 checksum matches")
    assert files.ranges == [None, "bytes=400-"]

    (tmp_path / "data.bin").write_bytes(BODY[::-1])
    page.get_by_role("button", name="Verify again").click()
    expect(content).to_contain_text("Verification failed")
