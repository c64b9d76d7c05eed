from center.messages import KeyedError


class CenterError(KeyedError):
    """A refusal or a failure. Its message is safe to show to the caller, and holds no content."""

    code = "error"


class Invalid(CenterError):
    code = "invalid"


class Unauthenticated(CenterError):
    code = "unauthenticated"


class Forbidden(CenterError):
    code = "forbidden"


class NotFound(CenterError):
    code = "not_found"


class Conflict(CenterError):
    code = "conflict"


class TooLarge(CenterError):
    code = "too_large"


class Malformed(CenterError):
    """The JSON has the wrong shape."""

    code = "malformed"


class LimitReached(CenterError):
    code = "limit_reached"

    def __init__(self, message: str, retry_after: int = 60, **parameters: object) -> None:
        super().__init__(message, **parameters)
        self.retry_after = retry_after


class WrongPassword(Forbidden):
    code = "wrong_password"


class Corrupt(CenterError):
    """Stored data failed its integrity check."""

    code = "corrupt"


class Untrusted(Corrupt):
    """A signed record, or a Center's account of them, failed a client's check."""

    code = "untrusted"


class Unavailable(CenterError):
    code = "unavailable"


class Locked(Unavailable):
    code = "locked"


class RestartRequired(Locked):
    code = "restart_required"
