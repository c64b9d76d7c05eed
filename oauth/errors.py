"""Failures that the protocol has no error response for. Authlib's errors cover the rest."""

from center.messages import KeyedError


class OAuthFault(KeyedError):
    """A refusal whose message is safe to show, and says what to do next."""


class WrongSecret(OAuthFault):
    pass


class BadOwner(OAuthFault):
    pass


class UnknownRecord(OAuthFault):
    pass


class BadClient(OAuthFault):
    """A client's metadata cannot be used."""

    code = "invalid_client_metadata"


class BadRedirect(BadClient):
    code = "invalid_redirect_uri"


class BadAuthorization(OAuthFault):
    """A bad request with no safe redirect, so it is shown to the person (RFC 6749 §4.1.2.1)."""


class BadChoice(OAuthFault):
    """A choice on the consent page that the person has to change."""


class RateLimited(OAuthFault):
    def __init__(self, retry_after: int) -> None:
        super().__init__("Too many requests. Try again in {seconds} seconds.", seconds=retry_after)
        self.retry_after = retry_after
