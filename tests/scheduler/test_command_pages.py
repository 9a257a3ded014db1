import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from scheduler.models import Task


@pytest.fixture
def owner(client, django_user_model, transactional_db, data_dir):
    client.force_login(django_user_model.objects.create_superuser("owner"))
    return client


def test_a_runs_page_shows_its_output_as_text_and_whether_it_was_checked(owner, once):
    page = owner.get(once(command="echo '<b>hi</b>' | tee out", expect_file="out").get_absolute_url()).text
    assert "&lt;b&gt;hi" in page and "<b>hi" not in page
    assert "Verified" in page and "was written during this run" in page
    assert "Finished, not checked" in owner.get(once(command="true").get_absolute_url()).text
    assert "<dd>3</dd>" in owner.get(once(command="exit 3").get_absolute_url()).text


def test_an_uploaded_crontab_is_previewed_and_imported_only_when_confirmed(owner):
    text = "@daily root echo '<i>'\n@reboot root serve\n"
    page = owner.post("/tasks/import/", {"file": SimpleUploadedFile("tab", text.encode())}).text
    assert "Import 1 task" in page and "Line 2: @reboot" in page and "<i>" not in page
    assert not Task.objects.exists()
    asked = {"text": text, "zone": "Mars", "confirm": ""}
    assert "not a known time zone" in owner.post("/tasks/import/crontab/", asked).text
    assert owner.post("/tasks/import/crontab/", asked | {"zone": "tokyo"}).status_code == 302
    task = Task.objects.get()
    assert (task.text, task.zone, task.state) == ("echo '<i>'", "Asia/Tokyo", "disabled")
