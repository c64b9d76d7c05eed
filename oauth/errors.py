"""Failures that the protocol has no error response for. Authlib's errors cover the rest."""


class OAuthFault(Exception):
    """Its message is safe to show, and says what to do next."""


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
    """There is nowhere safe to send this error, so the person must see it (RFC 6749 §4.1.2.1)."""


class BadChoice(OAuthFault):
    """The person can mend this on the consent page."""


class RateLimited(OAuthFault):
    def __init__(self, retry_after: int) -> None:
        super().__init__(f"Too many requests. Try again in {retry_after} seconds.")
        self.retry_after = retry_after
