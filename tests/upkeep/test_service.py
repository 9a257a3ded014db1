import plistlib
import shlex

import pytest

from assistant.upkeep import units


def settings_of(unit, name):
    return [line.partition("=")[2] for line in unit.splitlines() if line.startswith(f"{name}=")]


def test_the_unit_serves_this_data_folder_and_spares_background_commands(bare_desk, settings, tmp_path):
    settings.DATA_DIR = tmp_path / 'my "100%" desk\nUser=root'
    outcome = bare_desk.cli("service", "--format", "systemd", "--port", 9000)
    [command] = settings_of(outcome.stdout, "ExecStart")
    assert shlex.split(command) == units.command_line(
        ["--host", "127.0.0.1", "--port", "9000", "--role", "all"]
    )
    home = f'"NIGHTDESK_HOME={tmp_path}/my \\"100%%\\" desk\\nUser=root"'
    assert home in settings_of(outcome.stdout, "Environment")
    assert settings_of(outcome.stdout, "KillMode") == ["process"]
    assert "systemctl --user enable --now nightdesk" in outcome.stderr


def test_the_plist_does_the_same_and_a_password_in_it_is_pointed_out(bare_desk, data_dir, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://desk:password@127.0.0.1/desk")
    monkeypatch.setenv("UNRELATED_TOKEN", "private")
    outcome = bare_desk.cli("service", "--format", "launchd")
    job = plistlib.loads(outcome.stdout.encode())
    assert job["AbandonProcessGroup"] and job["KeepAlive"] and "serve" in job["ProgramArguments"]
    assert job["EnvironmentVariables"]["NIGHTDESK_HOME"] == str(data_dir)
    assert "UNRELATED_TOKEN" not in job["EnvironmentVariables"]
    assert "DATABASE_URL" in outcome.stderr and "nobody else" in outcome.stderr


@pytest.mark.parametrize("option", ["--host=", "--host=http://desk/", "--port=0"])
def test_no_unit_is_printed_that_could_never_start(bare_desk, option):
    outcome = bare_desk.cli("service", option)
    assert (outcome.code, outcome.stdout) == (2, "")
