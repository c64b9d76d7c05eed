"""What watching a large server costs. `python -m bench.status [MEMORIES [VAULTS]]`

Status opens no memory, so this writes only their rows in `assets`, straight to the file.
"""

import asyncio
import secrets
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.report import print_table, timed
from center.store.vaults import create_vault
from gateway.monitoring.metrics import Metrics
from tests.support.api import ACCESS, ADMIN, bearer
from tests.support.site import open_site
from tests.support.visitors import owner_of

ROUNDS, CALLS = 5, 100_000
_ROWS = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)
    INSERT INTO assets (vault, id, sequence, kind, ordinary, deleted, updated_at, holder, shelf,
        fingerprint, labels)
    SELECT :vault, printf('%032d', n), n, 'memory', 1, 0, n, '', '',
        CAST(printf('%016d', n) AS BLOB),
        hex(randomblob(16)) FROM numbers"""


async def measure(folder, memories, vaults):
    async with open_site(folder, **ACCESS) as site:
        store = site.services.center.store
        async with store.write() as sql:
            made = [await create_vault(store, sql, secrets.token_hex(8)) for _ in range(vaults)]
        with closing(sqlite3.connect(folder / "center/store/memories.db")) as file, file:
            file.execute(_ROWS, {"vault": made[0].id, "count": memories})
        http, rows = (await owner_of(site)).browser.http, []
        for path, expected in {
            "/v1/admin/server": f'"vaults":{vaults + 1},"memories":{memories},',
            "/app/status": f"<dd>{memories:,}</dd>",
            "/metrics": "memories_locked 0",
        }.items():
            times, before = [], time.process_time()
            for _ in range(ROUNDS):
                with timed(times):
                    reply = await http.get(path, headers=bearer(ADMIN))
                assert expected in reply.text, reply.text[:300]
            cpu = (time.process_time() - before) * 1000 / ROUNDS
            rows.append((path, f"{median(times):,.0f}", f"{cpu:,.0f}"))
        print_table(("Route", "Median ms", "CPU ms"), rows)

        metrics, before = Metrics(site.services.monitor), time.process_time()
        for _ in range(CALLS):
            metrics.count_request("POST", "/mcp", 200, 0.002)
            metrics.count_tool_call("memory_recall", "ok", 0.002)
        each = (time.process_time() - before) * 1e6 / CALLS
        print(f"Counting a tool call and its request: {each:.1f} µs")


if __name__ == "__main__":
    memories, vaults = (*map(int, sys.argv[1:]), *(1_000_000, 1000)[len(sys.argv) - 1 :])
    with TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), memories, vaults))
