"""Reads what people and servers give: addresses, paths, checksums, headers and file names."""

import os
import re
from contextlib import suppress
from email.message import Message
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ValidationError

from assistant import vault
from assistant.errors import Failed

SECRET = re.compile(r"\[secret:(\w+)\]")
CREDENTIAL_HEADER = re.compile("auth|cookie|token|key|secret|password", re.IGNORECASE)
OWN_HEADERS = {"host", "range", "if-range", "accept-encoding", "content-length", "transfer-encoding"}
LONGEST_NAME = 255  # bytes, on every common file system


def url(text: str) -> str:
    text = text.strip().strip("<>\"'")
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and host and b" " not in host and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not text.isprintable():
        raise ValidationError("Give a whole address that starts with http:// or https://.")
    if parts.username or parts.password or vault.redact(text) != text:
        raise ValidationError(
            "The address holds a password or a secret, which would be shown. Send it in a header instead."
        )
    return text


def destination(text: str) -> tuple[str, str]:
    """The folder and the file's name. The name is blank if the text names a folder."""
    text = text.strip()
    try:
        path = Path(text).expanduser()
        if not path.is_absolute():
            raise ValidationError("Give a whole path, such as ~/Downloads/ or /srv/data/file.zip.")
        path = path.resolve()
        folder, name = (path, "") if text.endswith("/") or path.is_dir() else (path.parent, path.name)
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
    except (OSError, ValueError, RuntimeError) as error:
        raise ValidationError(f"That is not a usable path: {getattr(error, 'strerror', error)}.") from error
    if not nearest.is_dir():
        raise ValidationError(f"{nearest} is a file, so nothing can go inside it.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValidationError(f"You may not write in {nearest}. Choose another folder.")
    if len(name.encode()) > LONGEST_NAME:
        raise ValidationError(f"A file's name is at most {LONGEST_NAME} bytes long.")
    return str(folder), name


def destination_elsewhere(text: str) -> tuple[str, str]:
    """The same for another machine, whose disk cannot be looked at. Only a final / means a folder."""
    path = Path(text := text.strip())
    if not path.is_absolute() or ".." in path.parts or not text.isprintable():
        raise ValidationError("For another machine give a whole path with no ~ or .., such as /srv/data/.")
    if len(path.name.encode()) > LONGEST_NAME:
        raise ValidationError(f"A file's name is at most {LONGEST_NAME} bytes long.")
    return (str(path), "") if text.endswith("/") else (str(path.parent), path.name)


def checksum(text: str) -> str:
    """Takes the bare digits, `sha256:` before them, or a line from sha256sum, shasum or openssl."""
    text = text.strip()
    # A file may itself be named by a hash, so the places where tools print theirs come first.
    found = re.findall(r"(?im)^\\?([0-9a-f]{64})(?:\s|$)", text) or re.findall(
        r"(?i)(?<![0-9a-z])[0-9a-f]{64}(?![0-9a-z])", text.rpartition(")")[2] or text
    )
    digests: set[str] = {each.lower() for each in found}
    if len(digests) > 1:
        raise ValidationError("That holds several checksums. Give only the line for this file.")
    if text and not digests:
        raise ValidationError("That is not a SHA-256 checksum, which is 64 digits of 0-9 and a-f.")
    return digests.pop() if digests else ""


def header(text: str) -> str:
    if not text.strip():
        return ""
    name, _, value = (part.strip() for part in vault.redact(text).partition(":"))
    if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and _is_sendable(value)):
        raise ValidationError("Write the header on one line, like Authorization: Bearer [secret:TOKEN].")
    if name.lower() in OWN_HEADERS:
        raise ValidationError(f"Nightdesk sets the {name} header itself.")
    if CREDENTIAL_HEADER.search(name) and not SECRET.search(value):
        raise ValidationError(
            f"{name} would be stored unencrypted. Store its value as a secret, in Settings or with "
            "`nightdesk secret set NAME`, and write [secret:NAME] in its place."
        )
    for secret in SECRET.findall(value):
        if not vault.find(secret):
            raise ValidationError(f"There is no secret named {secret}. Store it first.")
    return f"{name}: {value}"


def revealed(stored_header: str) -> dict[str, str]:
    """The header as it is sent."""

    def value_of(marker: re.Match[str]) -> str:
        if not (secret := vault.find(marker[1])):
            raise Failed(f"The secret {marker[1]} no longer exists. Store it again, then retry.")
        if not _is_sendable(value := vault.reveal(secret)):
            raise Failed(f"The secret {marker[1]} is not one line of ASCII, so no header can carry it.")
        return value

    name, _, value = stored_header.partition(": ")
    return {name: SECRET.sub(value_of, value)} if name else {}


def _is_sendable(value: str) -> bool:
    return bool(value) and value.isascii() and value.isprintable()


def file_name(disposition: str, address: str) -> str:
    """The name that the server suggests, or else the URL's: never a path, and never a hidden file."""
    message = Message()
    with suppress(ValueError):
        message["Content-Disposition"] = disposition
    for offer in (message.get_filename(""), unquote(urlsplit(address).path)):
        last = re.split(r"[/\\]", vault.redact(offer))[-1]
        # Cut at the front, which keeps the extension.
        last = "".join(filter(str.isprintable, last)).encode()[-LONGEST_NAME:].decode(errors="ignore")
        if name := last.strip(". "):
            return name
    return "download"
