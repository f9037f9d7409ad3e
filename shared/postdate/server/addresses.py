"""Which addresses a delivery may be sent to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from postdate.contract import urls
from postdate.contract.errors import Invalid
from postdate.contract.urls import literal_address

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

Resolver = Callable[[str, float], list[Address]]
"""From a host name and the seconds allowed. Raises OSError."""

_GLOBAL_UNICAST = ip_network("2000::/3")  # Mapped, NAT64, site-local and multicast addresses are outside it.
# Ranges that `is_global` passes on some versions of Python: tunnels into IPv4, and special-purpose blocks.
_NOT_PUBLIC = tuple(map(ip_network, ("2002::/16", "2001::/23", "3fff::/20", "192.0.0.0/24", "192.88.99.0/24")))


@lru_cache(maxsize=128)
def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _NOT_PUBLIC)


@dataclass(frozen=True)
class AddressPolicy:
    allow_http: bool = False
    allowed_networks: tuple[Network, ...] = ()
    public_only: bool = False
    """Set for an endpoint that may not use the allowed networks."""
    refusal_advice: str | None = "add its network to AllowedNetworks"
    """None for a portal endpoint, whose customer can change only the URL."""

    def without_private_networks(self, *, keeps_loopback: bool) -> "AddressPolicy":
        """For a tenant that has not been given them."""
        kept = tuple(network for network in self.allowed_networks if keeps_loopback and network.is_loopback)
        return replace(self, allowed_networks=kept, refusal_advice="have the tenant given `private_networks`")

    def allows(self, address: Address) -> bool:
        networks = () if self.public_only else self.allowed_networks
        return is_public(address) or any(address in network for network in networks)

    def refusal(self, scheme: str, host: str) -> str | None:
        """Why a URL is refused, as far as can be told without resolving its host."""
        if scheme != "https" and not self.allow_http:
            return "must use https; this stack does not allow http" if self.refusal_advice else "must use https"
        is_localhost = host.rstrip(".").rpartition(".")[2] == "localhost"
        address = IPv4Address("127.0.0.1") if is_localhost else literal_address(host)
        if address is not None and not self.allows(address):
            if self.refusal_advice is None:
                return f"{host} is not a public address; use one that can be reached from the internet"
            if self.public_only:
                return f"{host} is not a public address, and the endpoint is `public_only`"
            return f"{host} is not a public address; use one that is, or {self.refusal_advice}"
        return None

    def require_allowed(self, text: str | None, *, field: str) -> None:
        if text is None:
            return
        url = urls.parse(text)
        if refusal := self.refusal(url.scheme, url.raw_host.decode()):
            raise Invalid(refusal, field=field, code="forbidden_address")
