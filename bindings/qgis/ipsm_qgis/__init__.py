"""A Processing provider that runs the ipsm program."""

from .provider import Plugin


def classFactory(iface: object) -> Plugin:
    return Plugin()
