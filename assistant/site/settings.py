import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from assistant.site import home, sharing

DATA_DIR = home.prepare()
PUBLIC_URL = os.environ.get("NIGHTDESK_PUBLIC_URL", "").strip().rstrip("/").lower()
# The model libraries are most of the memory, so their process goes when it has had no work for this long.
ASSISTANT_IDLE_SECONDS = 60.0
# Waits between tries when a provider has a passing fault and names no wait of its own.
MODEL_RETRY_SECONDS = (1.0, 2.0, 4.0, 8.0)
# Between heartbeats, and between looks for work whose wake-up was lost.
SLOW_POLL_SECONDS = 5.0
KEEP_DAYS = home.count("NIGHTDESK_KEEP_DAYS", 90)
KEEP_BACKUPS = home.count("NIGHTDESK_KEEP_BACKUPS", 7)

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = []
if PUBLIC_URL:
    public = urlsplit(PUBLIC_URL)
    if public.scheme not in ("http", "https") or not public.hostname or public.path:
        raise SystemExit("NIGHTDESK_PUBLIC_URL must look like https://desk.example.org, with no path.")
    ALLOWED_HOSTS.append(public.hostname)
    CSRF_TRUSTED_ORIGINS.append(PUBLIC_URL)

INSTALLED_APPS = [
    "assistant",
    "processes",
    "scheduler",
    # Without autodiscovery, which commands would pay for. The URL configuration does it.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "django_q",
]
MIDDLEWARE = [
    "assistant.site.middleware.content_security_policy",  # First, so that no redirect is cached either.
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "assistant.site.middleware.StaticFiles",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "assistant.site.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "assistant.site.middleware.browser_zone",
    "scheduler.web.middleware.NoticeTravel",
    "axes.middleware.AxesMiddleware",
]
CSRF_FAILURE_VIEW = "assistant.site.views.stale_form"
ROOT_URLCONF = "assistant.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A checkout keeps the templates here. The wheel has them inside the assistant app.
        "DIRS": [Path(__file__).parents[2] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "assistant.web.live.frame",
            ],
            "builtins": ["assistant.web.tags"],
        },
    }
]

DATABASE_URL = os.environ.get("DATABASE_URL", "").strip()
if DATABASE_URL and not DATABASE_URL.startswith(("postgres://", "postgresql://")):
    raise SystemExit("DATABASE_URL must look like postgres://user:password@host/name. Unset it for SQLite.")
SHARED_DATABASE = bool(DATABASE_URL)
VAULT_KEY = sharing.key_from_environment()  # Without it, secrets.key in the data folder is the key.
if SHARED_DATABASE:
    import environ

    database: dict[str, Any] = environ.Env.db_url_config(DATABASE_URL)
    MACHINE = sharing.machine_name(DATA_DIR)
    SECRET_KEY = sharing.signing_key(DATA_DIR, VAULT_KEY)
    given = database.get("OPTIONS", {})
    server_side = f"{sharing.SERVER_SIDE} {given.get('options', '')}"
    database["OPTIONS"] = sharing.LINK | given | {"options": server_side}
else:
    MACHINE = sharing.LOCAL
    SECRET_KEY = home.create_once(DATA_DIR / "signing.key", secrets.token_urlsafe(50))
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "nightdesk.sqlite3"}
    database["OPTIONS"] = {
        # A deferred transaction that later wants to write fails at once when another writer is there.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA synchronous=FULL",
    }
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

Q_CLUSTER = {
    "name": "nightdesk",
    "label": "Queue",
    "orm": "default",
    "broker_class": "assistant.runtime.broker.WakingBroker",
    "workers": 2,
    "queue_limit": 1,
    "save_limit": -1,
    "ack_failures": True,
    "timeout": -1,
    # A message only says "look at this row", so an early redelivery does no harm.
    # With the slow poll, one that a killed worker had taken is back within 15 seconds.
    "retry": 8,
    "catch_up": False,
}

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "overview"
LOGOUT_REDIRECT_URL = "sign-in"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "site/locked.html"
AXES_ENABLE_ADMIN = False
# Cookies ignore the port, so Django's usual names would clash with the user's own sites on localhost.
SESSION_COOKIE_NAME = "nightdesk_session"
CSRF_COOKIE_NAME = "nightdesk_csrf"
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    # Whoever forges this header only has their own request served in the clear.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = public.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    # Short, because it also binds whatever else the user serves on other ports of that name.
    SECURE_HSTS_SECONDS = 24 * 3600
    # HSTS for subdomains, and preloading, are for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

SHELL_TZ = os.environ.get("TZ", "")  # Django is about to overwrite it.
TIME_ZONE = "UTC"
USE_I18N = False
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "assistant.site.logs.RedactingFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}, "axes": {"level": "ERROR"}},
}
