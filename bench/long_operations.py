"""The long operations that `bench.kills` interrupts, and what each must leave behind."""

import secrets

LONG_KINDS = (
    *("import", "undo", "redo", "edit_many"),
    *("project_rename", "project_merge", "project_take_back", "purge"),
)
_NOT_LISTED = ("import", "edit_many")  # They have nothing to remember between requests.
_NOTES, _VERSIONS, _VERSION_BYTES = 300, 12, 2**20


class Round:
    """One of each long operation, in order, in a new vault. `kind` is the one that is due."""

    def __init__(self, users):
        self._users, self._kinds = users, iter(LONG_KINDS)
        self._token, self._vault = secrets.token_hex(16), f"v{secrets.token_hex(8)}"
        self.grant = f"{self._token}:allow_all:{self._vault}"
        self.kind = None
        self._texts = {f"note{number}": secrets.token_hex(40) for number in range(_NOTES)}
        self._wanted = {}

    @property
    def is_last(self):
        return self.kind == LONG_KINDS[-1]

    async def prepare(self):
        """Move on to the next operation, and work out how the vault must read after it."""
        self.kind, self.is_acknowledged = next(self._kinds), False
        self._before, first = self._wanted, next(iter(self._texts))

        def notes(project, tags=()):
            placed = {asset: (text, project, tags) for asset, text in self._texts.items()}
            return placed | {first: (self._texts[first], "other", tags)}

        match self.kind:
            case "import":
                self._wanted = notes("old")
                records = [
                    {"id": k, "body": v[0], "project": v[1]} for k, v in self._wanted.items()
                ]
                self._fields = {"records": records}
            case "undo":
                subject = (await self._users.ok("GET /v1/session", self._token))["subject"]
                self._fields, self._wanted = {"since": 0, "subject": subject}, {}
            case "redo":
                [undo] = (await self._run("undo_list"))["undos"]
                assert undo["count"] == _NOTES, f"The undo is not recorded as one: {undo}"
                self._fields, self._wanted = {"undo": undo["undo"]}, notes("old")
            case "edit_many":
                self._fields = {"assets": list(self._texts)[:100], "add_tags": ["tagged"]}
                tagged = notes("old", ("tagged",))
                self._wanted = self._before | {k: tagged[k] for k in self._fields["assets"]}
            case "project_rename":
                self._fields, self._wanted = {"project": "old", "to": "new"}, self._moved("new")
            case "project_merge":
                self._fields = {"project": "new", "into": "other"}
                self._wanted = self._moved("other")
            case "project_take_back":
                merge = (await self._run("project_list"))["changes"][0]
                assert merge["merged"] and merge["count"] == _NOTES - 1, merge
                self._fields, self._wanted = {"change": merge["change"]}, self._moved("new")
            case "purge":
                for _ in range(_VERSIONS):
                    fields = {"body": secrets.token_hex(_VERSION_BYTES // 2), "private": True}
                    await self._run("put", asset=first, content=fields)
                self._fields = {"asset": first}
                self._wanted = {k: v for k, v in self._before.items() if k != first}

    async def send(self):
        if self.kind == "edit_many":
            rest = self._fields["assets"]
            while rest:
                reply = await self._run(self.kind, **self._fields | {"assets": rest})
                rest = rest[reply["handled"] :]
        else:
            await self._run(self.kind, **self._fields)
        self.is_acknowledged = True

    async def finish(self):
        """After a kill, carry on and check. Say how the kill had left it."""
        listed = [each["op"] for each in (await self._run("progress"))["operations"]]
        found = await self._notes()
        is_whole = found == self._wanted and not listed
        assert is_whole or not self.is_acknowledged, f"An acknowledged {self.kind} is not whole."
        is_partial = bool(listed) or not (is_whole or self.kind == "purge" or found == self._before)
        if is_partial and self.kind not in _NOT_LISTED:
            assert listed == [self.kind], f"An interrupted {self.kind} is not listed: {listed}"
        if not is_whole:
            await self.send()
            assert await self._notes() == self._wanted, f"A repeated {self.kind} is not whole."
            assert (await self._run("progress"))["operations"] == []
        if self.is_last:
            await self._check_history()
        return "whole" if is_whole else "partial" if is_partial else "untouched"

    async def _check_history(self):
        """Each note was written once by each operation, and nothing is left of the purged one."""
        verified = await self._run("verify")
        assert verified["ok"], verified["problems"]
        moves, purged = 3 * (_NOTES - 1) + 3 * 2, 4 + _VERSIONS + 1  # With aliases and records.
        expected = 3 * _NOTES + 100 + moves + _VERSIONS + 1
        assert (verified["revisions"], verified["erased"]) == (expected, purged), verified

    def _moved(self, project):
        _, *others = self._texts
        return self._before | {k: (self._texts[k], project, self._before[k][2]) for k in others}

    async def _notes(self):
        found, cursor = {}, None
        while True:
            page = await self._run("export", cursor=cursor)
            for each in page["records"]:
                if not each.get("part"):
                    found[each["id"]] = each["body"], each["project"], tuple(each.get("tags", ()))
            if not (cursor := page["next"]):
                return found

    async def _run(self, op, /, **fields):
        return await self._users.ok("POST /v1/rpc", self._token, op=op, **fields)
