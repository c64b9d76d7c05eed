class CenterError(Exception):
    """Its message is safe to show to the caller, and holds no content."""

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


class WrongPassword(Forbidden):
    code = "wrong_password"


class Corrupt(CenterError):
    """Stored data failed its integrity check."""

    code = "corrupt"


class Unavailable(CenterError):
    code = "unavailable"


class Locked(Unavailable):
    code = "locked"
