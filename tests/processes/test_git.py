"""The assistant commits and pushes from its sandbox, to real repositories behind real sign-ins."""

import shutil

import pytest

from assistant import vault
from assistant.models import Call
from processes import sandbox
from tests.support.git_remote import GitRemote, git

pytestmark = [
    pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem()),
    pytest.mark.skipif(not shutil.which("git"), reason="git is not installed."),
]
PUBLISH = "echo text > draft && git add draft && git commit -qm Publish && git push"
ALL = ["write", "network", "secret:GIT_TOKEN"]


@pytest.fixture
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    settings = "[user]\nname = Zoë Night\nemail = zoe@example.org\n[credential]\nhelper = store\n"
    (home / ".gitconfig").write_text(settings)
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def remote(desk, home, tmp_path):
    with GitRemote(tmp_path) as remote:
        remote.check_out(desk.workdir)
        yield remote


@pytest.fixture
def call(desk, model):
    """What the model is told of one command that may write and use the network."""

    def call(command, allow=ALL, **arguments):
        model.calls("run_command", command=command, **{"write": True, "network": True} | arguments)
        assert desk.run(allow=allow).status == "succeeded"
        return Call.objects.latest("pk").result

    return call


def test_a_push_pauses_for_the_token_and_for_approval_and_goes_out_as_the_user(desk, model, remote):
    model.calls("run_command", command=PUBLISH, write=True, network=True, secrets=["GIT_TOKEN"])
    credential = desk.run_until_paused()
    approval = desk.answer(credential, remote.token).pauses.open().get()
    assert (credential.kind, approval.kind, remote.log()) == ("credential", "approval", ["Begin"])
    assert desk.approve(approval).status == "succeeded"
    assert remote.log("%s, %an <%ae>")[0] == "Publish, Zoë Night <zoe@example.org>"
    assert git(desk.workdir, "status", "--short", "--branch") == "## main...origin/main"
    assert not any(remote.token.encode() in request.raw for request in model.requests)


def test_a_push_with_no_token_tells_the_model_what_to_ask_for(call, remote):
    assert 'secrets=["GIT_TOKEN"]' in call(PUBLISH)
    assert remote.log() == ["Begin"]


def test_a_wrong_token_fails_the_call(call, remote):
    vault.store("GIT_TOKEN", "an-expired-token")
    assert "Authentication failed" in call(PUBLISH, secrets=["GIT_TOKEN"])


def test_on_the_host_the_users_own_helper_does_not_store_the_token(call, remote, home):
    vault.store("GIT_TOKEN", remote.token)
    call(PUBLISH, ["host", *ALL], secrets=["GIT_TOKEN"])
    assert (remote.log()[0], (home / ".git-credentials").exists()) == ("Publish", False)


def test_a_user_name_in_the_remotes_address_is_kept(desk, call, remote):
    vault.store("GIT_TOKEN", remote.token)
    git(desk.workdir, "remote", "set-url", "origin", remote.url.replace("//", "//zoe@"))
    call(PUBLISH, secrets=["GIT_TOKEN"])
    assert (remote.log()[0], set(remote.offered)) == ("Publish", {("zoe", remote.token)})


def test_git_offers_a_token_only_to_the_server_that_it_is_for(call, remote, tmp_path_factory):
    vault.store("GIT_TOKEN", remote.token)
    vault.store("GITHUB_TOKEN", "for-github-alone")
    allow, names = [*ALL, "secret:GITHUB_TOKEN"], ["GIT_TOKEN", "GITHUB_TOKEN"]
    with GitRemote(tmp_path_factory.mktemp("other")) as other:
        assert "could not read Username" in call(f"git ls-remote {other.url}", allow, secrets=names)
        assert other.offered == []
    # This only asks git what it would send.
    said = call("echo url=https://github.com/a/b | git credential fill", allow, secrets=names, network=False)
    assert "password=[secret:GITHUB_TOKEN]" in said


def test_a_private_repository_can_be_cloned(desk, call, remote):
    vault.store("GIT_TOKEN", remote.token)
    shutil.rmtree(desk.workdir / ".git")
    call(f"git clone {remote.url} copy", secrets=["GIT_TOKEN"])
    assert git(desk.workdir / "copy", "log", "--format=%s") == "Begin"
    assert remote.token not in desk.read("copy/.git/config")


@pytest.mark.parametrize("change", ["echo true > .git/hooks/pre-push", "git remote set-url origin other"])
def test_write_covers_neither_hooks_nor_config(desk, call, remote, change):
    assert call(change).startswith("It exited with status")
    assert not (desk.workdir / ".git/hooks/pre-push").exists()
    assert git(desk.workdir, "remote", "get-url", "origin") == remote.url


@pytest.mark.parametrize("move", [("commit", "--allow-empty", "-m", "Unseen"), ("switch", "-c", "other")])
def test_an_approval_is_asked_again_once_head_has_moved(desk, model, remote, move):
    vault.store("GIT_TOKEN", remote.token)
    model.calls("run_command", command="git push origin HEAD:main", network=True, secrets=["GIT_TOKEN"])
    first = desk.run_until_paused()
    assert f"{git(desk.workdir, 'rev-parse', 'HEAD')[:12]} on main" in first.prompt
    git(desk.workdir, *move)
    second = desk.approve(first).pauses.open().get()
    assert ("changed since you approved" in second.prompt, remote.offered) == (True, [])
    assert desk.approve(second).status == "succeeded"
    assert remote.log("%H")[0] == git(desk.workdir, "rev-parse", "HEAD")


def test_a_new_branch_is_pushed_though_its_upstream_cannot_be_stored(desk, call, remote):
    vault.store("GIT_TOKEN", remote.token)
    said = call("git switch -c draft && git push -u origin draft", secrets=["GIT_TOKEN"])
    assert said.startswith("Exit status 0.") and git(remote.path, "branch", "--list", "draft")
    assert "draft" not in desk.read(".git/config")


def test_a_command_cannot_leave_git_pointed_at_other_hooks(desk, call, remote):
    said = call("cp -r .git other && echo ../other > .git/commondir && chmod a-w .git")
    assert "Nightdesk removed" in said
    assert git(desk.workdir, "rev-parse", "--git-path", "hooks") == ".git/hooks"


def test_write_covers_no_hooks_or_config_of_inner_repositories_and_worktrees(desk, call, remote):
    git(desk.workdir, "clone", "-q", ".", "apps/inner")
    git(desk.workdir, "-c", "protocol.file.allow=always", "submodule", "add", str(remote.path), "libs/sub")
    git(desk.workdir, "worktree", "add", "-q", "linked")
    git(desk.workdir, "config", "extensions.worktreeConfig", "true")
    controls = (
        "apps/inner/.git/config apps/inner/.git/hooks/pre-push libs/sub/.git .git/modules/libs/sub/config "
        "linked/.git .git/worktrees/linked/commondir .git/worktrees/linked/config.worktree "
        ".git/config.worktree"
    )
    said = call(f"for each in {controls}; do echo >> $each; done; mv apps moved")
    assert said.count("Read-only file system") == len(controls.split()) and (desk.workdir / "apps").exists()
    assert "cannot be changed or removed" in said and "Nightdesk" not in said
    commits = (
        "for each in apps/inner libs/sub linked; do git -C $each commit --allow-empty -qm x || exit; done"
    )
    assert call(commits).startswith("Exit status 0.")
