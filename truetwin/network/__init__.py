"""Servers and remote environments: the only room that opens a socket. It needs the `[network]` extra."""

from importlib.util import find_spec

from truetwin.errors import InputError


def need_network(job: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InputError(f"{job} needs the network extra. In truetwin's checkout, run: pip install '.[network]'")
