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


def test_the_form_saves_a_command_with_its_checks_and_an_edit_loses_nothing(owner, add):
    task = add("daily at 9am", command="make", env={"A": " spaced "}, gate="true")
    address = f"/tasks/{task.pk}/edit/"
    form = owner.get(address).context["form"]
    data = {field.name: field.value() for field in form if field.value() not in (None, False)}
    data |= {"when": "daily at 10am", "zone": "UTC", "expect_file": " out ", "check_command": "a\r\nb"}
    assert "KEY=VALUE" in owner.post(address, data | {"env": "oops"}).text
    page = owner.post(address, data, follow=True).text
    task.refresh_from_db()
    assert (task.env, task.gate, task.expect_file, task.check_command) == (
        {"A": " spaced "},
        "true",
        "out",
        "a\nb",
    )
    assert "Runs a command" in page and "Checks that this file is written" in page
