"""Turns a command line into the one that runs it in an environment."""

import os
import shutil
from pathlib import Path

from django.conf import settings

from assistant.agent import grants
from assistant.agent import workdir as workdirs
from assistant.errors import Failed
from assistant.models import Run
from processes import git, repositories, sandbox, toolchains
from processes.models import Environment

Kind = Environment.Kind

# Children get these and nothing else of ours, which may include DATABASE_URL and API keys.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TMPDIR"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "VIRTUAL_ENV", "PYENV_VERSION", *toolchains.ROOT_VARIABLES),
)
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PROOT_SHARES = ("/dev", "/proc", "/sys", "/etc/resolv.conf", "/etc/hosts")


def base_env() -> dict[str, str]:
    env = {"PATH": USUAL_PATH, "HOME": str(Path.home())}
    env |= {name: os.environ[name] for name in INHERITED if name in os.environ}
    return env | ({"TZ": settings.SHELL_TZ} if settings.SHELL_TZ else {})


def for_run(run: Run, *, write: bool, network: bool) -> Environment:
    """The unsaved sandbox around a run's working directory, or the host if it has that grant."""
    folder = workdirs.root(run)
    if not run.workdir:
        folder.mkdir(parents=True, exist_ok=True)
    if "host" in grants.held_by(run.conversation):
        return Environment(kind=Kind.HOST, network=True)
    shown = {"folders" if write else "read_only_folders": [str(folder)]}
    return Environment(kind=Kind.SANDBOX, network=network, **shown)


def ssh_agent(held: set[str], environment: Environment | None) -> dict[str, str]:
    """The variable that leads to the user's agent, for a command that has the grant and the network."""
    offline = environment and environment.kind == Kind.SANDBOX and not environment.network
    socket = os.environ.get("SSH_AUTH_SOCK")
    return {"SSH_AUTH_SOCK": socket} if socket and "ssh-agent" in held and not offline else {}


def problem(environment: Environment) -> str:
    """Why no command can start there at present. Blank if one can."""
    if environment.kind == Kind.SANDBOX and not sandbox.works():
        return f"There is no sandbox: {sandbox.problem()}"
    if environment.kind == Kind.PROOT and not shutil.which("proot"):
        return "PRoot is not installed. On Linux, install the package proot."
    for folder in filter(None, [environment.root, *environment.folders, *environment.read_only_folders]):
        if not os.access(f"{folder}/", os.X_OK):
            return f"The folder {folder} does not exist, or you may not open it."
    return ""


def wrap(
    argv: list[str], *, workdir: str, env: dict[str, str], environment: Environment | None
) -> tuple[list[str], dict[str, str]]:
    """What to execute, and its variables. Those stay out of the arguments, which every user can read."""
    environment = environment or Environment(kind=Kind.HOST)
    if not environment.enabled:
        raise Failed(f"The environment {environment} is disabled. Enable it, or choose another.")
    if reason := problem(environment):
        raise Failed(reason)
    env = git.configured(env, Path(workdir), personal=environment.kind != Kind.HOST)
    if environment.kind == Kind.HOST:
        return argv, env
    enter = _sandboxed if environment.kind == Kind.SANDBOX else _prooted
    # The user's own folder for temporary files is not there inside.
    return enter(argv, Path(workdir).resolve(), env | {"TMPDIR": "/tmp"}, environment)


def strays(environment: Environment | None) -> list[str]:
    """Files that a command there must not leave behind, and that no mount can keep it from making."""
    if environment and environment.kind == Kind.SANDBOX:
        return repositories.absent_redirects(environment.folders)
    return []


def _sandboxed(
    argv: list[str], folder: Path, env: dict[str, str], environment: Environment
) -> tuple[list[str], dict[str, str]]:
    writable = [Path(each) for each in environment.folders]
    readable = [Path(each) for each in environment.read_only_folders]
    for path in (folder, *writable, *readable):
        if sandbox.is_private(path.resolve()):
            raise Failed(f"{path} is private, and no sandbox may see it. Choose another folder.")
    if not any(folder.is_relative_to(path.resolve()) for path in (*writable, *readable)):
        # A terminal is often there by chance.
        if Path.home().resolve().is_relative_to(folder):
            raise Failed(
                f"Working in {folder} would show the sandbox your whole home. "
                "Choose another working directory, or add this one to the environment's folders."
            )
        readable.append(folder)
    if agent := env.get("SSH_AUTH_SOCK"):  # Only there if the user chose to pass it.
        readable += [Path(agent), Path.home() / ".ssh" / "known_hosts"]
    tools = toolchains.places(env, folder)
    line = sandbox.command(
        argv, folder, tools=tools, readable=readable, writable=writable, network=environment.network
    )
    return line, env


def _prooted(
    argv: list[str], folder: Path, env: dict[str, str], environment: Environment
) -> tuple[list[str], dict[str, str]]:
    root = Path(environment.root).resolve()
    shares = [*filter(os.path.exists, PROOT_SHARES), *environment.folders]
    if folder.is_relative_to(root):
        folder = "/" / folder.relative_to(root)
    else:
        shares.append(str(folder))
    # PRoot reads a colon as "from:to", and has no way to quote one.
    if awkward := next((path for path in shares if ":" in path), None):
        raise Failed(f"PRoot cannot share {awkward}, because its path has a colon.")
    line = [shutil.which("proot") or "proot", f"--rootfs={root}", f"--cwd={folder}"]
    line += [f"--bind={path}" for path in shares]
    return [*line, *argv], env | {"PATH": f"{env.get('PATH', '')}:{USUAL_PATH}".lstrip(":")}
