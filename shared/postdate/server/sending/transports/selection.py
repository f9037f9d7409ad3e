"""Choosing the transport for an attempt: how its destination is reached, and how its requests are authenticated."""

import ssl
from ipaddress import ip_network

from postdate.contract.aws_names import parse_arn
from postdate.server.addresses import AddressPolicy
from postdate.server.aws.target_role import TargetRole
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.effective_settings import EffectiveSettings
from postdate.server.endpoints.record import AwsAuth, OAuth2
from postdate.server.platform import Platform
from postdate.server.sending.transports.arn import ArnSender, ArnTransport
from postdate.server.sending.transports.aws_api import AwsApi
from postdate.server.sending.transports.exchange import Transport
from postdate.server.sending.transports.http import HttpPools, HttpTransport
from postdate.server.sending.transports.oauth import oauth_transport
from postdate.server.sending.transports.oauth_tokens import TokenSources
from postdate.server.sending.transports.sigv4 import SigV4Transport

SERVICE_ADDRESSES = AddressPolicy(allow_http=True, allowed_networks=(ip_network("0.0.0.0/0"), ip_network("::/0")))
"""No key can choose a service's address, which botocore derives from the region. With a VPC endpoint it is private."""


class Transports:
    def __init__(self, policy: AddressPolicy, role: TargetRole, tokens: TokenSources, platform: Platform) -> None:
        def transport(policy: AddressPolicy, tls: ssl.SSLContext | None) -> HttpTransport:
            return HttpTransport(policy, platform.clock, platform.resolve, platform.sockets, tls)

        self._role, self._tokens = role, tokens
        self.http = HttpPools(transport, policy, platform.tls)
        self._services = transport(SERVICE_ADDRESSES, platform.tls)
        self._arn_sender = ArnSender(AwsApi(self._services, role, platform.aws_endpoint), role, platform.clock)

    def for_attempt(self, delivery: Delivery, settings: EffectiveSettings, policy: AddressPolicy) -> Transport:
        """Loads libraries and certificates and builds clients, so that none of it counts towards the `timeout`.

        It uses no network. Whatever a transport has to fetch, it fetches in `send`, within the attempt's deadline.
        """
        endpoint = settings.endpoint
        if settings.arn:
            arn = parse_arn(settings.arn)
            self._role.prepare()
            self._arn_sender.api.prepare(arn)
            return ArnTransport(self._arn_sender, arn, delivery)
        # Each type of `auth` is a transport that adds its credentials to a request and passes it on to this one.
        http = self.http.for_endpoint(endpoint, policy)
        if endpoint and isinstance(auth := endpoint.settings.auth, OAuth2):
            return oauth_transport(http, self._tokens, endpoint, auth, delivery)
        if endpoint and isinstance(auth := endpoint.settings.auth, AwsAuth):
            self._role.prepare()
            return SigV4Transport(http, self._role, *auth.scope_for(endpoint.settings.url))
        return http

    def close(self) -> None:
        self.http.close()
        self._services.close()
