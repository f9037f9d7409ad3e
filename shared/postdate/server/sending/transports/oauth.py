"""The transport for an endpoint whose `auth` is OAuth 2: it adds a bearer token to each request."""

from http import HTTPStatus

from postdate.contract.headers import merged_headers
from postdate.server.deliveries.record import Delivery
from postdate.server.endpoints.record import Endpoint, OAuth2
from postdate.server.record import replace
from postdate.server.sending.transports.exchange import Answer, Request, Transport
from postdate.server.sending.transports.oauth_grant import NoToken
from postdate.server.sending.transports.oauth_tokens import TokenCache
from postdate.server.service import service


@service
class OAuthTransport:
    http: Transport
    tokens: TokenCache
    endpoint: Endpoint
    auth: OAuth2
    delivery: Delivery

    def send(self, request: Request, deadline: float) -> Answer:
        refused_at = _refused_at(self.delivery)
        # This worker may hold a token as old as the one that was refused to another worker.
        token = self.tokens.get(self.endpoint, self.auth, self.http, deadline, fetched_after=refused_at or 0)
        if isinstance(token, NoToken):
            # It has no status, so a 410 or a 429 from the token URL is not taken for the receiver's.
            headers = {"retry-after": token.retry_after} if token.retry_after else {}
            return Answer(failure="no_credentials", error=f"no OAuth token: {token.cause}", headers=headers)
        headers = merged_headers(request.headers, {"Authorization": f"Bearer {token.text}"})
        answer = self.http.send(replace(request, headers=headers), deadline)
        answer = replace(answer, credentials=answer.credentials | token.credentials)
        if answer.status != HTTPStatus.UNAUTHORIZED:
            return answer
        self.tokens.forget(self.endpoint, token)
        if refused_at is None:
            return replace(answer, is_transient=True, error="the OAuth token was refused; a new one will be fetched")
        return replace(answer, error="a new OAuth token was refused too")


def _refused_at(delivery: Delivery) -> int | None:
    """When the receiver answered 401, if that is its latest answer to this delivery since any replay."""
    answered = [a for a in delivery.attempts if a.status and a.number > delivery.attempts_before_replay]
    if answered and answered[-1].status == HTTPStatus.UNAUTHORIZED:
        return answered[-1].started_at + (answered[-1].duration_ms or 0)
    return None
