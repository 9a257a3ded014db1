"""The one owner, and the one-time links that sign them in."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.utils import timezone

from assistant.models import SignInLink

OWNER = "owner"
LIFETIME = timedelta(hours=1)
# Not reversed, which would make every command that prints a link import all the views.
PREFIX = "sign-in/link/"


def owner() -> User:
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=OWNER, defaults=defaults)[0]


def has_password() -> bool:
    return owner().has_usable_password()


def create() -> str:
    """Store a new link and return its path."""
    token, now = secrets.token_urlsafe(32), timezone.now()
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(digest=_digest(token), expires_at=now + LIFETIME)
    return f"/{PREFIX}{token}/"


def redeem(token: str) -> bool:
    """Use a link up. False if it is unknown or expired, or another request came first."""
    return SignInLink.objects.filter(digest=_digest(token), expires_at__gt=timezone.now()).delete()[0] == 1


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
