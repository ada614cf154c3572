"""A study remembers its servers, so that a resume from another shell does not send its briefs elsewhere."""

import ipaddress
import os
from collections.abc import Collection
from urllib.parse import SplitResult, urlsplit

from nightlab.errors import InputError
from nightlab.providers.config import ModelsConfig, provider_classes

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def with_addresses(config: ModelsConfig) -> ModelsConfig:
    """With the addresses that are in force now, less any password."""
    addresses = {}
    for variable in _variables().values():
        if address := config.address(variable):
            host = _parts(address).netloc
            addresses[variable.lower()] = address.replace(host, host.rpartition("@")[2], 1)
    return config.model_copy(update={"addresses": addresses})


def require_same_servers(config: ModelsConfig, families: Collection[str]) -> None:
    """A server may have moved to another port, or onto this machine, but not to another host."""
    for family, variable in _variables().items():
        if family in families and (address := os.environ.get(variable)):
            before, now = _parts(config.addresses.get(variable.lower(), "")).hostname, _parts(address).hostname
            if now not in (before, *_THIS_MACHINE):
                raise InputError(f"{variable} now names {now}, which this study did not begin with. Unset it to go on.")


def require_known_addresses(config: ModelsConfig) -> ModelsConfig:
    """A misspelt setting would leave the briefs to go to a vendor's server."""
    for name in config.addresses:
        if name.upper() not in _variables().values():
            raise ValueError(f"{name} is unknown; an address is one of {', '.join(_variables().values()).lower()}")
    return config


def provider_environment() -> dict[str, str]:
    """This shell's variables that providers read, for a process that starts without them. None holds a secret."""
    addresses = with_addresses(ModelsConfig()).addresses
    names = [name for _, provider in provider_classes() for name in provider.variables if name in os.environ]
    return {name: os.environ[name] for name in names} | {name.upper(): url for name, url in addresses.items()}


def is_local(address: str, *, has_key: bool) -> bool:
    """On this machine, or in a private network and asking for no key."""
    host = _parts(address).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        here = host.rpartition(".")[2] == "localhost" or host == "host.docker.internal"
        nearby = "." not in host or host.endswith((".local", ".lan"))
    else:
        here, nearby = number.is_loopback or number.is_unspecified, not number.is_global
    return here or (nearby and not has_key)


def _variables() -> dict[str, str]:
    return {family: provider.address_variable for family, provider in provider_classes() if provider.address_variable}


def _parts(address: str) -> SplitResult:
    try:
        return urlsplit(address if "//" in address else f"//{address}")
    except ValueError as error:
        raise InputError(f"A model server's address cannot be read: {error}.") from error
