"""A vault of its own on a served Center, with the real clients, and a way to make it lie."""

import json
import secrets
from dataclasses import dataclass, field

import httpx2
import msgspec

from center.access.members import NewMember
from center.access.scopes import Scope
from center.client import CenterClient, approver, device
from center.client.identity import Identity
from center.client.scanning import qr_text
from center.devices.log import LogEntry
from tests.support.api import ADMIN

CAST = {"olga": "all", "ann": "rwd", "abe": "rwd", "ed": "rw", "rita": "r"}


class Keys(dict):
    set = dict.__setitem__

    def delete(self, name):
        self.pop(name, None)


class Liar(httpx2.BaseTransport):
    """Passes requests on to the real Center. `lies` rewrite the replies to "METHOD /prefix"."""

    def __init__(self, honest):
        self.honest, self.lies, self.sent = honest, {}, []

    def handle_request(self, request):
        route = f"{request.method} {request.url.path}"
        self.sent.append(route)
        response = self.honest.handle_request(request)
        for prefix, lie in self.lies.items():
            if route.startswith(prefix):
                told = lie(json.loads(response.read()))
                return httpx2.Response(200, content=msgspec.json.encode(told))
        return response


@dataclass
class Machine:
    """A device, and the member that pairs it."""

    world: "World"
    home: object
    member: CenterClient
    keys: Keys = field(default_factory=lambda: Keys({device.SEED: Identity().seed.hex()}))

    @property
    def device(self):
        """Loaded anew each time, as a command would."""
        return device.HostedDevice(self.home, self.keys)

    @property
    def own(self):
        return self.world.client(self.device.token)

    def ask(self, scope=Scope.READ, **more):
        self.pairing = self.device.pair(self.member, self.world.vault, "laptop", scope, **more)
        self.id = self.pairing.qr.pairing_id
        return self

    def approved(self, by=None, **more):
        by = by or self.world.approver
        self.attestation = by.approve(by.inspect(qr_text(self.pairing)), **more)
        return self

    def claim(self):
        self.device.claim(self.member, self.pairing.request_id)
        return self

    def read(self, card="db"):
        return self.device.reveal(self.own, card)

    def envelope(self, card="db"):
        return self.world.ann.envelope(self.world.vault, card, self.id)


class World:
    """Members are attributes: `world.ann` is that admin's client, and `world.op` the operator's."""

    def __init__(self, api, transport, folder):
        self.api, self.clock, self.folder = api, api.clock, folder
        self.liar = Liar(transport)
        self.lies = self.liar.lies
        self.http = httpx2.Client(transport=self.liar)
        self.vault, self.op, self.tokens = secrets.token_hex(4), self.client(ADMIN), {}
        self.approver = self.new_approver()

    def __getattr__(self, name):
        if name not in CAST:
            raise AttributeError(name)
        if name not in self.tokens:
            wanted = NewMember(self.vault, CAST[name], id=self.id_of(name))
            self.tokens[name] = self.op.add_member(wanted).token
        return self.client(self.tokens[name])

    def id_of(self, name):
        return f"{name}-{self.vault}"

    def client(self, token):
        return CenterClient(self.api.url, token, http=self.http)

    def new_home(self):
        home = self.folder / secrets.token_hex(4)
        home.mkdir()
        return home

    def new_approver(self, identity=None, member="ann"):
        keys = Keys({approver.SEED: (identity or Identity()).seed.hex()})
        return approver.Approver(self.new_home(), keys, getattr(self, member), self.clock)

    def machine(self, member="ed"):
        return Machine(self, self.new_home(), getattr(self, member))

    def paired(self, member="ed", **more):
        return self.machine(member).ask(**more).approved().claim()

    def statuses(self):
        return {each.id: each.status for each in self.op.access(self.vault).devices}

    def marked(self):
        return [each.card for each in self.ann.cards_to_rotate(self.vault).cards]

    def serve_log(self, edit):
        """`edit` changes the list of (action, record), which is then linked up flawlessly."""

        def lie(page):
            entries = msgspec.convert(page["entries"], list[LogEntry])
            times, forged = [entry.timestamp for entry in entries], []
            for index, pair in enumerate(edit([(each.action, each.record) for each in entries])):
                time, previous = times[min(index, len(times) - 1)], index and forged[-1].hash
                forged.append(LogEntry(index + 1, time, previous or None, *pair).hashed())
            return page | {"entries": forged}

        self.lies["GET /v1/devices/log"] = lie


def resigned(record, *identities, **changes):
    changed = msgspec.structs.replace(record, signer=identities[0].key, **changes)
    return changed.signed(*(each.signing for each in identities))
