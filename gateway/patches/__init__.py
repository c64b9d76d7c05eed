"""Every use of a library's private or undocumented parts.

Each module says why the public API will not do. Its library has an upper bound in pyproject.toml,
and tests/gateway/patches/ fails when what it relies on changes, or when such a use appears
elsewhere.
"""
