import asyncio
import json
import shutil
import time
from zipfile import ZipFile

import pytest

from center.access.messages import Rekey, Unlock
from center.access.principal import OPERATOR
from center.vault.assets import Delete
from gateway.config.settings import Settings
from gateway.errors import BadSettings
from gateway.storage import backup, backup_schedule
from gateway.storage.backup_schedule import BackupSchedule
from tests.support.center import PASSWORD, on_disk, user_of
from tests.support.clock import DAY, HOUR
from tests.support.program import Program
from tests.support.site import open_site
from tests.support.visitors import owner_of

DAILY = {"MEMORIES_BACKUP_HOURS": "24", "MEMORIES_BACKUP_KEEP": "2"}


@pytest.fixture
async def site(make_site):
    return await make_site(**DAILY)


def earlier(site, days):
    """A file with the name of a backup that the schedule made that long ago."""
    folder = site.services.backups.folder
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(site.clock() - days * DAY))
    folder.path.mkdir(exist_ok=True)
    (file := folder.path / f"scheduled-{folder.store_id}-{stamp}.zip").write_text("Good")
    return file


def files_in(folder):
    return {path for path in folder.iterdir() if path.suffix != ".lock"}


async def test_it_is_off_unless_set_and_refused_on_postgresql(make_site, site):
    assert "backup" not in [job.name for job in (await make_site()).services.jobs]
    assert "backup" in [job.name for job in site.services.jobs]
    settings = Settings.load(DAILY | {"DATABASE_URL": "postgresql://127.0.0.1/none"})
    with pytest.raises(BadSettings, match="pg_dump"):
        BackupSchedule(settings, None, site.clock)


@pytest.mark.slow
async def test_it_catches_up_removes_only_its_own_and_can_be_restored(tmp_path):
    async with open_site(tmp_path, **DAILY) as site:
        backups, center = site.services.backups, site.services.center
        user, folder = await user_of(center), backups.folder.path
        note = await user.save("Keeps bees")
        await center.locking.rekey(OPERATOR, Rekey(PASSWORD, "a password since changed"))
        recent, old, _misdated = earlier(site, 0.5), earlier(site, 9), earlier(site, -900)
        others = {
            shutil.copy(old, old.with_name(name))
            for name in (
                f"{old.stem} copy.zip",
                "memories-20200101T000000Z.zip",
                "scheduled-0123abcd-20200101T000000Z.zip",
            )
        }
        (folder / f".scheduled-{backups.folder.store_id}-killed").mkdir()
        await backups.run_if_due()
        assert backups.last_at == site.clock() - DAY / 2 and old.exists()
        site.clock.advance(5 * DAY)  # Asleep.
        await backups.run_if_due()
        assert (backups.last_at, backups.failure) == (site.clock(), None)
        (made,) = files_in(folder) - others - {recent}
        assert files_in(folder) == {made, recent, *others} and made.stat().st_mode & 0o777 == 0o600
        assert BackupSchedule(site.services.settings, center, site.clock).last_at == site.clock()
    again = tmp_path / "again"
    places = {"DATABASE_PATH": f"{again}/oauth.sqlite", "MEMORIES_CENTER_DATA": f"{again}/center"}
    backup.restore(made, Settings.load(places))
    async with open_site(again, MEMORIES_CENTER_VAULT_PASSWORD="a password since changed") as site:
        assert await (await user_of(site.services.center)).find("bees") == [note]


@pytest.mark.slow
async def test_a_backup_that_fails_its_check_replaces_none(site, caplog):
    backups, good = site.services.backups, {earlier(site, 2), earlier(site, 3)}
    await (await user_of(site.services.center)).save("Keeps bees")
    on_disk(site.folder / "center", "UPDATE revisions SET sealed = randomblob(60)")
    await backups.run_if_due()
    assert "not what was signed" in backups.failure and "backup failed" in caplog.text
    assert (files_in(backups.folder.path), backups.last_at) == (good, site.clock() - 2 * DAY)


async def test_a_nearly_full_disk_is_left_alone_and_reported_hourly(site, monkeypatch, caplog):
    backups, good = site.services.backups, {earlier(site, days) for days in (2, 3, 4)}
    monkeypatch.setattr(backup_schedule, "SPARE_BYTES", shutil.disk_usage(site.folder).total)
    for seconds, reports in ((0, 1), (HOUR - 1, 1), (1, 2)):
        site.clock.advance(seconds)
        await backups.run_if_due()
        assert caplog.text.count("backup failed") == reports
    assert "MiB free" in backups.failure and files_in(backups.folder.path) == good


async def test_a_folder_that_is_not_there_is_not_created(make_site, tmp_path):
    site = await make_site(**DAILY, MEMORIES_BACKUP_FOLDER=str(tmp_path / "unplugged"))
    await site.services.backups.run_if_due()
    assert "connect its disk" in site.services.backups.failure and not any(tmp_path.iterdir())


@pytest.mark.parametrize("schedule", [DAILY, {}])
async def test_pages_that_erase_say_how_long_backups_keep_it(make_site, schedule):
    site = await make_site(**schedule)
    user, owner = await user_of(site.services.center, "other"), await owner_of(site)
    await user.run(Delete(await user.save("Keeps bees")))
    for path in ("/app/trash?vault=other", f"/app/vaults/{user.caller.vault}"):
        page = await owner.get(path)
        assert (page.status_code, "about 2 days" in page.text) == (200, bool(schedule))


async def under_way(backups):
    running = asyncio.create_task(backups.run_if_due())
    while not (backups._running or running.done()):
        await asyncio.sleep(0)
    return running, backups._running


async def test_writes_go_on_and_a_shutdown_stops_it_cleanly(site):
    backups = site.services.backups
    running, process = await under_way(backups)
    assert await (await user_of(site.services.center)).save("Meanwhile")
    running.cancel()
    await asyncio.wait([running])
    assert process.returncode is not None and not files_in(backups.folder.path)


@pytest.mark.slow
async def test_a_lock_stops_it_and_an_unlock_resumes_it(site, caplog):
    backups, locking = site.services.backups, site.services.center.locking
    running, _ = await under_way(backups)
    await locking.lock(OPERATOR)
    await running
    await backups.run_if_due()
    assert "locked" in backups.failure and caplog.text.count("backup failed") == 1
    assert not files_in(backups.folder.path)
    await locking.unlock(OPERATOR, Unlock(PASSWORD))
    await backups.run_if_due()
    assert (backups.last_at, backups.failure) == (site.clock(), None)


@pytest.mark.slow
async def test_a_center_alone_backs_up_its_one_store(center, tmp_path):
    its = {"MEMORIES_CENTER_DATA": str(tmp_path), "MEMORIES_CENTER_VAULT_PASSWORD": PASSWORD}
    await BackupSchedule(Settings.load(DAILY | its), center, time.time).run_if_due()
    (made,) = files_in(tmp_path / "backups")
    with ZipFile(made) as archive:
        assert list(json.loads(archive.read("manifest.json"))["sha256"]) == ["store/memories.db"]


@pytest.mark.slow
async def test_a_quickstart_that_was_put_on_postgresql_starts_without_one(tmp_path, postgres_url):
    program = Program(tmp_path)
    program.data.mkdir()
    (program.data / ".env").write_text(f"DATABASE_URL={postgres_url}\n")
    with program.quickstart() as server:
        assert "A backup is made" not in server.printed
