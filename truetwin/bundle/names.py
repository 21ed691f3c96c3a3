"""An environment's name, which is also a folder's name and a host name."""

import re

from truetwin.errors import InputError
from truetwin.values.urls import is_anonymous

MAX_NAME = 63

_KEBAB_CASE = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_DEVICE_OR_ADDRESS = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]|[0-9]+|0x[0-9a-f]*")


def checked_name(name: str) -> str:
    if not _KEBAB_CASE.fullmatch(name) or len(name) > MAX_NAME:
        raise InputError(
            f"The name {name!r:.80} cannot be used. "
            f"Give up to {MAX_NAME} lower-case letters, digits and single hyphens, such as my-shop."
        )
    if _DEVICE_OR_ADDRESS.fullmatch(name):
        raise InputError(f"The name {name!r} reads as a Windows device or an IP address. Choose another.")
    return name


def default_name(manifest_name: str, origin: str, file_name: str) -> str:
    """The manifest's, or the file's where the origin is a loopback or an IP address, and so says nothing."""
    text = file_name.lstrip(".").partition(".")[0] if is_anonymous(origin) else manifest_name
    name = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")
    if _DEVICE_OR_ADDRESS.fullmatch(name):
        name = f"env-{name}"
    return name[:MAX_NAME].rstrip("-") or "environment"
