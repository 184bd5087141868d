"""Keeps the pages of other sites from opening a socket with a visitor's cookies."""

from urllib.parse import urlsplit

from django.conf import settings
from django.utils.http import is_same_domain


def is_trusted(headers: dict[str, str]) -> bool:
    """Like Django's CSRF check, a wildcard in ALLOWED_HOSTS trusts nobody."""
    if "origin" not in headers:  # Browsers always send it.
        return True
    try:
        origin = urlsplit(headers["origin"].lower())
    except ValueError:
        return False
    own = [headers.get("host", ""), *settings.ALLOWED_HOSTS]
    if settings.USE_X_FORWARDED_HOST:
        own.append(headers.get("x-forwarded-host", ""))
    if origin.netloc and origin.netloc in map(str.lower, own):
        return True
    return any(
        origin.scheme == trusted.scheme
        and is_same_domain(origin.netloc, trusted.netloc.lstrip("*"))
        for trusted in map(urlsplit, settings.CSRF_TRUSTED_ORIGINS)
    )
