"""The data folder and its key files. Settings import this, so it needs no Django."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def prepare() -> Path:
    named = os.environ.get("NIGHTDESK_HOME", "").strip()
    home = Path(named or platformdirs.user_data_path("nightdesk")).expanduser().resolve()
    try:
        (home / "run").mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
    except OSError as error:
        raise SystemExit(
            f"The data folder {home} cannot be used: {error.strerror}. Set NIGHTDESK_HOME to another folder."
        ) from error
    return home


def create_once(path: Path, content: str) -> str:
    """The file's content. Of several processes that start together, all get the first one's."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text(errors="replace").strip()


def count(variable: str, default: int) -> int:
    """How much to keep in the data folder."""
    text = os.environ.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and len(text) < 10):
        raise SystemExit(f"{variable} must be a whole number, such as {default}, and not “{text}”.")
    return int(text)
