"""The environment's variables, checked. docs/production.md describes each of them."""

import os
import sys
from ipaddress import ip_network
from typing import Annotated, Literal
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, ValidationError


def _site(url: HttpUrl) -> str:
    if url.path != "/" or url.query or url.fragment or url.username:
        raise ValueError("qloop needs a host name of its own, with no path: https://qloop.example.com")
    return str(url).rstrip("/")


def _scheme(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            good = parts.scheme in schemes and parts.port != 0
        except ValueError:  # its own words would quote a part of the password
            good = False
        if not good:
            raise ValueError(f"it must be a URL that starts with {schemes[0]}://, with any password percent-encoded")
        return url

    return AfterValidator(check)


def _networks(text: str) -> str:
    return text if text == "*" else ",".join(str(ip_network(each.strip())) for each in text.split(","))


class Environment(BaseModel):
    DATABASE_URL: Annotated[str, _scheme("postgres", "postgresql")] = ""
    REDIS_URL: Annotated[str, _scheme("redis", "rediss", "unix")] = ""
    QLOOP_SECRET_KEY: str = ""
    QLOOP_PUBLIC_URL: Annotated[HttpUrl, AfterValidator(_site)] | None = None
    QLOOP_TRUSTED_PROXIES: Annotated[str, AfterValidator(_networks)] = "127.0.0.1,::1"
    QLOOP_METRICS_TOKEN: str = ""
    QLOOP_MAX_LIVE_TASKS: int = Field(1000, ge=1)
    QLOOP_MAX_RUNS_AT_ONCE: int = Field(1200, ge=1)
    QLOOP_DRAIN_SECONDS: float = Field(5, ge=0, le=3600)
    QLOOP_MIGRATION_COPY: bool = True
    QLOOP_LOG_LEVEL: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
    QLOOP_LOG_FORMAT: Annotated[Literal["json", "text"], BeforeValidator(str.lower)] = Field(
        default_factory=lambda: "text" if sys.stderr.isatty() else "json"
    )
    QLOOP_DEBUG: bool = False


def read_environment() -> Environment:
    """An empty variable counts as unset. An error names the variable and never its value, which may be a secret."""
    try:
        return Environment.model_validate({name: text.strip() for name, text in os.environ.items() if text.strip()})
    except ValidationError as fault:
        problems = (f"{each['loc'][0]}: {each['msg'].removeprefix('Value error, ')}" for each in fault.errors())
        raise ImproperlyConfigured("\n".join(problems)) from None
