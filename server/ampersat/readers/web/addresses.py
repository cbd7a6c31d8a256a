"""Decides which redirects to follow. The user may type a private address, but a public one may not lead to one."""

import ipaddress
import socket
from collections.abc import Callable, Sequence

DnsLookup = Callable[[str], Sequence[str]]
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IPV4_COMPATIBLE = ipaddress.ip_network("::/96")


def resolve(host: str) -> list[str]:
    """Returns the host's IP addresses, or none if it is unknown, as every public name is behind some proxies."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []


def is_public(address: str) -> bool:
    """Returns whether an IP address is on the public internet. IPv4 wrapped in IPv6 is judged as the IPv4 address."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        wrapped = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 or ip in _IPV4_COMPATIBLE else None
        ip = ip.ipv4_mapped or ip.sixtofour or wrapped or ip
    return ip.is_global and not ip.is_multicast


def may_be_public(addresses: Sequence[str]) -> bool:
    """Returns whether a host with these addresses may be public. One that did not resolve may be."""
    return not addresses or any(map(is_public, addresses))


def may_follow(before: Sequence[Sequence[str]], target: Sequence[str]) -> bool:
    """Returns whether a redirect to a host with the addresses `target` is allowed.

    `before` holds the addresses of each host that led to it. If any of those may be public, the target must be too.
    """
    return not any(map(may_be_public, before)) or all(map(is_public, target))
