"""What a tool is. Each app lists its own in `TOOLS`, in a `tools` module that only the runner imports."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from django.apps import apps
from django.utils.module_loading import module_has_submodule
from pydantic import BaseModel, ConfigDict

from assistant.models import Call, Pause, Run
from assistant.redaction import Redactor

PAGE = 16_000


class ToolError(Exception):
    """The call failed. The message goes to the model, and says what would help."""


@dataclass(frozen=True)
class Job:
    """What a call may know."""

    run: Run
    grants: set[str]
    redact: Redactor
    call: Call | None = None
    answer: str = ""  # to the pause that the call needed


class Tool(BaseModel):
    """One call. The docstring and the fields are what the model sees, so they are short."""

    # Ignoring an argument such as `append` or `cc` would do something other than what the model meant.
    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    # If so, an intent is committed before `perform`, and a crash never repeats it unasked.
    has_side_effects: ClassVar[bool] = False
    # If so, the call is made on the machine that has the working directory, and the run stays there.
    uses_disk: ClassVar[bool] = False

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return True

    def receipt(self) -> tuple[str, str]:
        """The deed and its subject, for the list of what the run really did."""
        return "", ""

    @property
    def writes_unnamed_files(self) -> bool:
        """If so, the working directory is looked over afterwards, for the receipt."""
        return False

    def secret_names(self) -> Sequence[str]:
        """Secrets that must exist first. The run pauses for each that is missing."""
        return ()

    def needs(self, job: Job) -> Pause | None:
        """An unsaved pause that the user has to settle first. Asked again just before the call is made."""
        return None

    def apply(self, job: Job) -> str | None:
        """Runs in the checkpoint's own transaction, so exactly once. A result here ends the call."""
        return None

    async def perform(self, job: Job) -> str:
        """Work outside the database, for a call that `apply` did not end."""
        raise NotImplementedError

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        del schema["description"]
        return _compact(schema, schema.pop("$defs", {}))


def page(text: str, offset: int) -> str:
    """Part of a long result. Redact it first, or a secret could straddle two pages."""
    end = offset + PAGE
    more = f"\n[Cut at character {end:,} of {len(text):,}. Read on with offset={end}.]"
    return (text[offset:end] or "[Nothing there.]") + (more if len(text) > end else "")


def approval(
    prompt: str, detail: str, *, always: Sequence[str] = (), state: str = "", note: str = ""
) -> Pause:
    """An approval holds only for what it showed: if `detail` or `state` changes, the user is asked again.

    A `note` follows the prompt, and may change with time.
    """
    subject = hashlib.sha256(f"{prompt}\0{detail}\0{state}".encode(errors="replace")).hexdigest()
    prompt = f"{prompt} {note}".strip()
    return Pause(kind=Pause.Kind.APPROVAL, prompt=prompt, detail=detail, subject=subject, grants=list(always))


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Drop what costs tokens and tells the model little. A call that passes a limit is told of it."""
    if "anyOf" in schema:  # An optional field. Not being required says that already.
        schema = schema["anyOf"][0] | schema
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    compact: dict[str, Any] = {
        key: schema[key] for key in ("type", "description", "enum", "required") if key in schema
    }
    if "items" in schema:
        compact["items"] = _compact(schema["items"], definitions)
    if "properties" in schema:
        compact["properties"] = {
            key: _compact(each, definitions) for key, each in schema["properties"].items()
        }
    return compact


@cache
def catalogue() -> dict[str, type[Tool]]:
    modules = [
        f"{app.name}.tools" for app in apps.get_app_configs() if module_has_submodule(app.module, "tools")
    ]
    return {tool.name: tool for module in modules for tool in import_module(module).TOOLS}
