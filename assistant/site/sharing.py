"""What settings need when machines share a database: this one's name, the common key, and the link."""

import base64
import hashlib
import os
import re
import secrets
import socket
from pathlib import Path

from assistant.site import home

# The only machine of an SQLite database.
LOCAL = "local"
NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")

# A cut cable closes no connection. Both ends give up in ten seconds, before a lease runs out, so that a
# machine which is cut off inside a transaction holds no lock that the others need to take over.
LINK = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 5,
    "tcp_user_timeout": 10_000,
}
SERVER_SIDE = (
    "-c tcp_user_timeout=10s -c tcp_keepalives_idle=5 -c tcp_keepalives_interval=1 -c tcp_keepalives_count=5"
)


def machine_name(data_dir: Path) -> str:
    """It belongs to the data folder, since a computer's name can change and it can have several folders."""
    stem = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().lower().partition(".")[0]).strip("-")[:40]
    named = os.environ.get("NIGHTDESK_MACHINE", "").strip().lower()
    name = home.create_once(data_dir / "machine.name", named or f"{stem or 'machine'}-{secrets.token_hex(2)}")
    if not NAME.fullmatch(name) or name == LOCAL:
        (data_dir / "machine.name").unlink()
        raise SystemExit(f"“{name}” cannot name a machine. Set NIGHTDESK_MACHINE to a word such as attic.")
    if named and named != name:
        raise SystemExit(
            f"This data folder is the machine “{name}”, but NIGHTDESK_MACHINE says “{named}”. "
            f"Unset it, or remove {data_dir / 'machine.name'} to start as a new machine."
        )
    return name


def key_from_environment() -> str:
    """Blank if there is none."""
    if not (text := os.environ.get("NIGHTDESK_KEY", "").strip().strip("'\"")):
        return ""
    if not re.fullmatch(r"[A-Za-z0-9+/_-]{43}=?", text):
        raise SystemExit(
            "NIGHTDESK_KEY is not a key. Use what a secrets.key file holds, "
            "or make one with `openssl rand -base64 32`."
        )
    return base64.urlsafe_b64encode(base64.urlsafe_b64decode(f"{text}=")).decode()


def signing_key(data_dir: Path, key: str) -> str:
    """Derived from the key for secrets, since django-q2 drops a message that another key has signed."""
    key = key or home.create_once(data_dir / "secrets.key", base64.urlsafe_b64encode(os.urandom(32)).decode())
    return hashlib.sha256(f"nightdesk signing {key}".encode()).hexdigest()
