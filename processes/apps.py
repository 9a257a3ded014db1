from importlib import import_module

from django.apps import AppConfig


class ProcessesConfig(AppConfig):
    name = "processes"

    def ready(self) -> None:
        import_module("processes.wiring")
