"""A typed client for the socket. With no token it speaks as the local owner."""

from pathlib import Path

from center.access.messages import IssuedGrant
from center.client import CenterClient
from center.endpoint import messages
from center.endpoint.messages import EndpointStatus, GrantSession
from center.endpoint.modes import Action


class EndpointClient(CenterClient):
    """Calls the local daemon. `run`, `rpc` and the grant methods work as on a Center."""

    def endpoint_status(self) -> EndpointStatus:
        return self.call("GET", "/v1/status", EndpointStatus)

    def check(self, action: Action, ticket: str = "") -> None:
        self._post("/v1/check", messages.Intent(action, ticket))

    def init(self, password: str) -> EndpointStatus:
        return self._post("/v1/init", messages.WithPassword(password))

    def restore(self, backup: Path, password: str) -> EndpointStatus:
        return self._post("/v1/restore", messages.Restore(password, str(backup.absolute())))

    def enroll(self, ticket: str, password: str) -> EndpointStatus:
        return self._post("/v1/tickets/bootstrap", messages.WithBoth(password, ticket))

    def unlock_vault(self, password: str, ticket: str | None = None) -> EndpointStatus:
        if ticket is None:
            return self._post("/v1/unlock", messages.WithPassword(password))
        return self._post("/v1/tickets/unlock", messages.WithBoth(password, ticket))

    def lock_vault(self) -> EndpointStatus:
        return self._post("/v1/lock", None)

    def sudo(self, password: str) -> EndpointStatus:
        return self._post("/v1/sudo", messages.WithPassword(password))

    def end_sudo(self) -> EndpointStatus:
        return self.call("DELETE", "/v1/sudo", EndpointStatus)

    def rekey_vault(self, password: str, new_password: str) -> EndpointStatus:
        return self._post("/v1/rekey", messages.NewPassword(password, new_password))

    def import_grant(self, ticket: str) -> IssuedGrant:
        body = messages.WithTicket(ticket)
        return self.call("POST", "/v1/tickets/mcp-grant", IssuedGrant, body=body)

    def grant_session(self) -> GrantSession:
        return self.call("GET", "/v1/session", GrantSession)

    def _post(self, route: str, body: object) -> EndpointStatus:
        return self.call("POST", route, EndpointStatus, body=body)
