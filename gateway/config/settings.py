"""Every setting, defined once. A field's name in upper case is its variable."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, ValidationError

from gateway.config.setting_types import (
    EXPANDED,
    AuthFile,
    BaseUrl,
    Bearer,
    Names,
    Origin,
    Origins,
    Place,
    Proxies,
    Seed,
    StaticGrants,
    matching,
)
from gateway.errors import BadSettings

Requirement = Callable[[Collection[str]], Iterable[str]]
"""Given the names of the variables that are set, yields what is wrong with them together."""

_ALIASES = {"BETTER_AUTH_SECRET": "AUTH_SECRET"}
_Secret = Annotated[str, matching(r".{32,}", "must have at least 32 characters")]
_Postgres = Annotated[str, matching(r"postgres(ql)?://.+", "must start with postgresql://")]
_Password = Annotated[str, matching(r".{20,128}", "must have 20 to 128 characters")]
_CenterId = Annotated[str, matching(r"[!-~]{1,128}", "must be 1 to 128 visible ASCII characters")]
_Email = Annotated[str, matching(r"\s*[!-?A-~]+@[!-?A-~]+\s*", "must be an e-mail address")]


class Settings(BaseModel):
    model_config = ConfigDict(alias_generator=str.upper, frozen=True, use_attribute_docstrings=True)

    public_url: Origin = ""
    """The origin that clients reach, and the OAuth issuer. It is https, unless it is loopback."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(8080, ge=1, le=65535)
    """The port to listen on."""
    auth_secret: _Secret = Field("", repr=False)
    """At least 32 characters. It protects signing keys, refresh tokens and cookies.
    `BETTER_AUTH_SECRET` is an alias."""
    database_path: Place = Path("/data/oauth.sqlite")
    """The SQLite file for OAuth state. It never holds memories."""
    database_url: _Postgres = Field("", repr=False)
    """A PostgreSQL URL. Both stores then live there, in place of the files."""
    agentmemory_url: BaseUrl = Field("", repr=False)
    """The private address of an AgentMemory server. Turns that backend on."""
    agentmemory_secret: Bearer = Field("", repr=False)
    """That server's bearer."""
    memories_center_vault_password: str = Field("", repr=False)
    """Unlocks the vaults, and turns them on. If it is lost, so are they."""
    memories_center_data: Place | None = None
    """The vaults' folder. The store is `store/memories.db` in it."""
    memories_center_replace_store: str = ""
    """Lets the server start without
    [the vaults that it had](../guides/maintenance.md#a-missing-store). Its value is in the message
    that refuses such a start."""
    memories_center_secret: Seed = Field("", repr=False)
    """The key that signs tickets, and turns them on: 32 random bytes, as URL-safe base64 or 64 hex
    digits."""
    memories_center_id: _CenterId = "default"
    """The Center's name, which every ticket carries."""
    memories_center_admin_token: Bearer = Field("", repr=False)
    """The operator's bearer. It turns on the operator's routes, and reads no content."""
    memories_metrics_token: Bearer = Field("", repr=False)
    """A bearer that reads [`/metrics`](../guides/watching.md#metrics), and opens nothing else."""
    memories_center_grants: StaticGrants = Field((), repr=False)
    """Static grants, comma-separated, each `TOKEN[:SCOPE[:VAULT]]`."""
    memories_center_auth_config: AuthFile = Field(None, repr=False)
    """A TOML file that turns on [accounts](../guides/accounts.md)."""
    memories_center_web_origins: Origins = ()
    """Other origins whose pages may call `/v1` with a bearer, comma-separated."""
    memories_embedding_model: str = ""
    """Turns on [search by meaning](../search.md#meaning): a folder, or a Hugging Face name such as
    `sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2`. Quickstart uses that one, unless
    this is `none`."""
    memories_index_bytes: int = Field(512 * 2**20, ge=0)
    """The memory for all [search indexes](../search.md#the-index) together, in bytes. The least
    recently used are dropped first; the latest stays even if it is larger."""
    memories_backup_hours: int = Field(0, ge=0, le=8760)
    """Hours between [scheduled backups](../guides/backups.md#on-a-schedule), on SQLite; 0 for none.
    Quickstart uses 24, unless this is set."""
    memories_backup_keep: int = Field(7, ge=1, le=10_000)
    """How many scheduled backups are kept."""
    memories_backup_folder: Place | None = None
    """An existing folder for scheduled backups, best on another disk. Otherwise they go to
    `backups` in the data folder."""
    allowed_tools: Names = ()
    """Comma-separated tool names that replace the default allowlist."""
    mcp_move_secrets: bool = True
    """Whether a credential in what an assistant saves is
    [moved to the vault's secrets](../guides/secrets.md#a-secret-that-an-assistant-saves)."""
    mcp_rate_limit: int = Field(1200, ge=0)
    """Calls a minute for each connection or bearer; 0 for no limit."""
    mcp_allowed_origins: Origins = ()
    """Browser origins that may call `/mcp`, besides ours, Claude's, ChatGPT's and loopback."""
    trust_proxy: Proxies = ()
    """Addresses or networks whose `X-Forwarded-For` is believed; 1 means the nearest proxy.
    `x-real-ip` believes that header instead: from those listed, or else from the nearest proxy."""
    refresh_grace_seconds: int = Field(900, ge=0, le=86400)
    """How long a rotated refresh token is still answered with the current one. Unless this is
    set, the previous token is also answered for as long as the current one has not been used."""
    redirect_schemes: Names = ("cursor", "vscode", "vscode-insiders", "windsurf")
    """App schemes that a client may redirect to, besides https and loopback http."""
    cimd_enabled: bool = True
    """Whether a client id may be the URL of a metadata document. Turn it off on a server with no
    outbound access."""
    cimd_allow_hosts: Names = ()
    """Hosts whose client documents and keys may be fetched even from a private address."""
    webhook_allow_hosts: Names = ()
    """Hosts that hooks may call even at a private address. A vault must still allow the URL."""
    outbound_ca_file: Annotated[FilePath, EXPANDED] | None = None
    """A PEM file of extra certificate authorities for outbound requests."""
    admin_email: _Email = ""
    """The owner's address. For seeding only."""
    admin_password: _Password = Field("", repr=False)
    """The owner's password, of 20 to 128 characters. For seeding only."""

    @classmethod
    def load(
        cls,
        variables: Mapping[str, str],
        *requirements: Requirement,
        environment: Mapping[str, str] | None = None,
    ) -> Self:
        """`environment` is where the auth config's password is, if `variables` are only some."""
        given = {name: value for name, value in variables.items() if value.strip()}
        for alias, name in _ALIASES.items():
            if alias in given:
                given.setdefault(name, given[alias])
        faults = [fault for requirement in requirements for fault in requirement(given.keys())]
        try:
            settings = cls.model_validate(given, context=environment or given)
        except ValidationError as invalid:
            faults += [
                f"{error['loc'][0]}: {error['msg'].removeprefix('Value error, ')}"
                for error in invalid.errors()
            ]
        if faults:
            raise BadSettings("\n".join(dict.fromkeys(faults)))
        return settings


def required(*names: str) -> Requirement:
    return lambda given: (f"{name}: must be set" for name in names if name not in given)


def a_backend(given: Collection[str]) -> Iterator[str]:
    agentmemory = ["AGENTMEMORY_URL", "AGENTMEMORY_SECRET"]
    vault = ["MEMORIES_CENTER_VAULT_PASSWORD", "MEMORIES_CENTER_DATA"]
    if not any(name in given for name in (*agentmemory, *vault)):
        yield f"No backend is on: set {' and '.join(vault)}, or {' and '.join(agentmemory)}"
    if "MEMORIES_CENTER_AUTH_CONFIG" in given and not any(name in given for name in vault):
        yield f"MEMORIES_CENTER_AUTH_CONFIG: accounts need vaults, so set {' and '.join(vault)}"
    optional = ["MEMORIES_CENTER_DATA"] if "DATABASE_URL" in given else []
    for one, other in (agentmemory, agentmemory[::-1], vault, vault[::-1]):
        if one in given and other not in (*given, *optional):
            yield f"{other}: must be set, since {one} is"


def a_center(given: Collection[str]) -> Iterator[str]:
    if "MEMORIES_CENTER_DATA" in given or "DATABASE_URL" in given:
        needed, why = ["MEMORIES_CENTER_VAULT_PASSWORD"], "to host vaults"
    elif "MEMORIES_CENTER_AUTH_CONFIG" in given:
        needed, why = ["MEMORIES_CENTER_DATA"], "to have accounts"
    else:
        needed, why = ["MEMORIES_CENTER_SECRET", "MEMORIES_CENTER_ADMIN_TOKEN"], "to sign tickets"
    return (f"{name}: must be set, {why}" for name in needed if name not in given)


TO_SERVE = (required("PUBLIC_URL", "AUTH_SECRET"), a_backend)
