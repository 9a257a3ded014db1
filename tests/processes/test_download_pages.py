def test_an_empty_list_offers_the_first_step(owner):
    assert "Download a file" in owner.get("/downloads/").text


def test_the_form_shows_every_fault_and_keeps_what_was_typed(owner):
    html = owner.post("/downloads/new/", {"url": "example.org", "to": "here", "sha256": "abc"}).text
    assert all(words in html for words in ("whole address", "whole path", "64 digits", 'value="abc"'))


def test_a_name_from_the_server_stays_text(owner, depot, files):
    files.once(headers={"Content-Disposition": 'attachment; filename="<img src=x>.bin"'})
    pk = depot.fetch(to=depot.folder).pk
    for path in ("/downloads/", f"/downloads/{pk}/", "/chat/", "/admin/processes/download/"):
        html = owner.get(path, follow=True).text
        assert "&lt;img src=x&gt;" in html and "<img src=x" not in html, path


def test_the_admin_acts_through_the_same_actions(owner, depot):
    download = depot.add()
    for action, words in (("pause", "Paused 1 download."), ("verify", "no file to verify")):
        data = {"action": action, "_selected_action": download.pk}
        assert words in owner.post("/admin/processes/download/", data, follow=True).text
    assert download.url in owner.get(f"/admin/processes/download/{download.pk}/change/").text
    assert "Paused" in owner.get("/").text
