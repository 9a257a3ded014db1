from importlib import import_module

from django.apps import AppConfig


class AssistantConfig(AppConfig):
    name = "assistant"

    def ready(self) -> None:
        # Each connects signal receivers or fills in the plug-in lists.
        for name in ("chat.turns", "chat.wiring", "todos"):
            import_module(f"assistant.{name}")
