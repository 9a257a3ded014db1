from processes.models.environments import Environment

__all__ = ["Environment"]
