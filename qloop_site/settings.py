"""Settings come from the environment; docs/production.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django
import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac
from django.utils.csp import CSP

from qloop_site.data_folder import data_folder, database_settings, stored_key
from qloop_site.environment import read_environment

env = read_environment()
SITE_DIR = Path(__file__).parent
# A wheel carries templates and styles inside this package; a checkout has them beside it.
ASSETS_DIR = SITE_DIR if (SITE_DIR / "templates").is_dir() else SITE_DIR.parent
DATA_DIR = data_folder()

DEBUG = env.QLOOP_DEBUG
EMBEDDED = not env.DATABASE_URL
REDIS_URL = env.REDIS_URL
PUBLIC_URL = str(env.QLOOP_PUBLIC_URL or "")
TRUSTED_PROXIES = env.QLOOP_TRUSTED_PROXIES
METRICS_TOKEN = env.QLOOP_METRICS_TOKEN
MAX_LIVE_TASKS = env.QLOOP_MAX_LIVE_TASKS
MAX_RUNS_AT_ONCE = env.QLOOP_MAX_RUNS_AT_ONCE
DRAIN_SECONDS = env.QLOOP_DRAIN_SECONDS
MIGRATION_COPY = env.QLOOP_MIGRATION_COPY
MAX_BODY_BYTES = 2**20
MAX_IMPORT_BYTES = 100 * 2**20
MAX_SOCKET_MESSAGE_BYTES = 2**16

SECRET_KEY = env.QLOOP_SECRET_KEY or (stored_key(DATA_DIR) if EMBEDDED else "")
if not SECRET_KEY:
    raise ImproperlyConfigured("With DATABASE_URL, set QLOOP_SECRET_KEY: every process needs the same one.")

DATABASES: dict[str, dict[str, Any]]
if EMBEDDED:
    DATABASES = {"default": database_settings(DATA_DIR)}
else:
    DATABASES = {"default": environ.Env.db_url_config(env.DATABASE_URL) | {"CONN_HEALTH_CHECKS": True}}
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        "tcp_user_timeout": 15_000,
        # A process that freezes inside a transaction must not keep its locks from the others.
        # Compiling a query to machine code takes longer than any of them runs.
        "options": "-c idle_in_transaction_session_timeout=30s -c jit=off",
        **DATABASES["default"].get("OPTIONS", {}),
        # The pool doubles its pause between reconnections; giving up early makes the next request try afresh.
        "pool": {"min_size": 1, "max_size": 20, "timeout": 5, "reconnect_timeout": 2, "max_idle": 60},
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_connect_timeout": 2, "socket_keepalive": True}],
            # Redis shares its channels between database numbers, and one install must not stop another's runs.
            "prefix": salted_hmac("channels", "", SECRET_KEY, algorithm="sha256").hexdigest()[:12],
        },
    }
    if REDIS_URL
    else {"BACKEND": "loops.layer.LocalLayer", "CONFIG": {"capacity": 1000}}
}
# The engine calls django-q2's scheduler itself; `qcluster` is not used.
Q_CLUSTER = {"name": "qloop", "orm": "default", "catch_up": False, "timeout": 60, "retry": 120, "log_level": "WARNING"}

INSTALLED_APPS = [
    "qloop_site",
    "loops",
    "studio",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_cotton",
    "django_htmx",
    "django_q",
    "lucide",
]
MIDDLEWARE = [
    "qloop_site.health.HealthMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "loops.web.pages.PageMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "qloop_site.urls"
ASGI_APPLICATION = "qloop_site.asgi.application"
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_IMPORT_BYTES  # the request handler holds each route to its own limit
DATA_UPLOAD_MAX_NUMBER_FILES = 500  # a whole folder of cards
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates", Path(django.__file__).parent / "forms" / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "loops.web.pages.navigation",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                *(f"loops.templatetags.{name}" for name in ("charts", "diff", "figures", "kit", "prose")),
            ],
        },
    }
]
FORM_RENDERER = "loops.templatetags.renderer.KitRenderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]

AUTH_USER_MODEL = "loops.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "login"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False

_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *([_public.hostname] if _public.hostname else [])]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PUBLIC_URL else []
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ja", "日本語"), ("zh-hant", "繁體中文"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [SITE_DIR / "locale"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"lines": {"()": "qloop_site.logs.Lines", "as_json": env.QLOOP_LOG_FORMAT == "json"}},
    "filters": {"repeats": {"()": "qloop_site.logs.Repeats"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "lines", "filters": ["repeats"]}},
    # Libraries stay at warnings whatever the level is: below that, they log URLs, headers and bodies.
    "root": {"handlers": ["console"], "level": "ERROR" if env.QLOOP_LOG_LEVEL == "error" else "WARNING"},
    "loggers": {
        **{name: {"level": env.QLOOP_LOG_LEVEL.upper()} for name in ("loops", "studio", "qloop_site")},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "django-q": {"handlers": ["console"], "propagate": False},
    },
}
