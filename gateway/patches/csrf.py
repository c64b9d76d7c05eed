"""Makes Litestar refuse a CSRF token that is not ASCII text, where it would answer 500.

It hands the token to `compare_digest`, which raises on anything else, and has no public hook.
"""

from litestar.middleware.csrf import CSRFMiddleware


class AsciiOnlyCsrf(CSRFMiddleware):
    def _decode_csrf_token(self, token: str) -> str | None:
        is_text = isinstance(token, str) and token.isascii()
        return super()._decode_csrf_token(token) if is_text else None
