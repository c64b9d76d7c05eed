import os
import subprocess
import sys
from pathlib import Path

import pytest

from seed.volume import DataFolder, RefusedPath, hand_over

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can hand over a volume")

FILES = ["oauth.sqlite", "oauth.sqlite-wal", "oauth.sqlite-shm", "oauth.lock"]


@pytest.fixture
def volume(tmp_path):
    for folder in ("volume", "volume-outside"):
        (tmp_path / folder).mkdir()
    (tmp_path / "volume-outside" / "file").touch()
    return tmp_path / "volume"


@pytest.fixture
def outside(volume):
    return volume.with_name("volume-outside")


def database_in(folder):
    return DataFolder("DATABASE_PATH", folder, "oauth.sqlite")


def given_away(volume):
    """Everything in the volume or beside it that is no longer root's."""
    found = {path: path.lstat() for path in [volume.parent, *volume.parent.rglob("*")]}
    changed = {path: (s.st_uid, s.st_gid) for path, s in found.items() if s.st_uid or s.st_gid}
    assert set(changed.values()) <= {(10001, 10001)}
    return {os.path.relpath(path, volume) for path in changed}


def enter(volume, *command, **variables):
    usual = {
        "PATH": os.defpath,
        "MEMORIES_CONTAINER": "1",
        "RAILWAY_VOLUME_MOUNT_PATH": str(volume),
        "DATABASE_PATH": str(volume / "oauth.sqlite"),
    }
    return subprocess.Popen(
        [sys.executable, "-m", "gateway.cli.container", *command],
        env=usual | variables,
        cwd=volume,
        extra_groups=[0, 4],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_only_the_folder_and_its_database_files_change_owner(volume):
    (volume / "nested").mkdir()
    for name in [*FILES, "notes.txt", "nested/oauth.sqlite"]:
        (volume / name).touch()
    hand_over([database_in(volume)], [volume])
    assert given_away(volume) == {".", *FILES}


def test_missing_folders_are_created_and_their_parents_left_alone(volume):
    (volume / "a").mkdir()
    hand_over([database_in(volume / "a/b/c")], [volume])
    assert given_away(volume) == {"a/b", "a/b/c"}
    assert (volume / "a/b/c").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("relative", "must be an absolute path"),
        ("{volume}-outside", "must be under"),
        ("{volume}/..", "must be under"),
        ("{volume}/new/../../volume-outside", "must be under"),
        ("{volume}/link", "must be under"),
        ("{volume}/link/new", "must be under"),
    ],
)
def test_a_refused_path_stops_everything(volume, outside, monkeypatch, path, cause):
    monkeypatch.chdir(volume)
    (volume / "link").symlink_to(outside)
    refused = DataFolder("MEMORIES_CENTER_DATA", Path(path.format(volume=volume)))
    with pytest.raises(RefusedPath, match=f"MEMORIES_CENTER_DATA: {cause}"):
        hand_over([database_in(volume), refused], [volume])
    assert given_away(volume) == set()


@pytest.mark.parametrize("mount", ["/", "{volume}/root", "."])
def test_the_volume_is_never_the_root_or_relative(volume, monkeypatch, mount):
    monkeypatch.chdir(volume)
    (volume / "root").symlink_to("/")
    with pytest.raises(RefusedPath, match="other than /"):
        hand_over([database_in(volume)], [Path(mount.format(volume=volume))])
    (volume / "root").unlink()
    assert given_away(volume) == set()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "plant",
    [os.symlink, os.link, lambda _, path: os.mkfifo(path), lambda _, path: path.mkdir()],
    ids=["symlink", "hard link", "pipe", "folder"],
)
def test_only_a_plain_file_is_given_away(volume, outside, name, plant):
    plant(outside / "file", volume / name)
    with pytest.raises(RefusedPath, match=f"{name} must be a plain file"):
        hand_over([database_in(volume)], [volume])
    assert given_away(volume) == set()


def test_a_hard_link_to_the_users_own_file_is_no_fault(volume):
    (volume / "oauth.sqlite").touch()
    hand_over([database_in(volume)], [volume])
    os.link(volume / "oauth.sqlite", volume / "snapshot")
    hand_over([database_in(volume)], [volume])
    assert given_away(volume) == {".", "oauth.sqlite", "snapshot"}


def test_a_link_that_appears_after_the_check_is_not_followed(volume, outside, monkeypatch):
    listdir = os.listdir

    def plant_then_list(folder):
        (volume / "store").symlink_to(outside)
        return listdir(folder)

    with monkeypatch.context() as patch, pytest.raises(RefusedPath, match="cannot be given"):
        patch.setattr(os, "listdir", plant_then_list)
        hand_over([database_in(volume / "store")], [volume])
    assert given_away(volume) == set()


def test_the_entry_point_drops_for_good_and_becomes_the_command(volume):
    store = ["memories.db", "memories.db-wal", "memories.db-shm", "memories.lock"]
    store = [f"vaults/store/{name}" for name in store]
    (volume / "vaults/store").mkdir(parents=True)
    for name in store:
        (volume / name).touch()
    process = enter(volume, "cat", "/proc/self/status", MEMORIES_CENTER_DATA=f"{volume}/vaults")
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    status = {name: values for name, *values in map(str.split, printed.splitlines())}
    assert status["Uid:"] == status["Gid:"] == ["10001"] * 4
    assert status["Groups:"] == [] and int(status["CapPrm:"][0], 16) == 0
    assert status["Pid:"] == [str(process.pid)]
    assert given_away(volume) == {".", "vaults", "vaults/store", *store}


def test_the_entry_point_refuses_a_path_that_a_planted_env_file_allows(volume, outside):
    (volume / ".env").write_text(
        f"RAILWAY_VOLUME_MOUNT_PATH={outside}\nMEMORIES_CENTER_DATA={outside}\n"
    )
    process = enter(volume, "echo", "ran")
    printed, errors = process.communicate()
    assert process.returncode == 1 and not printed
    assert errors.startswith("MEMORIES_CENTER_DATA: must be under") and given_away(volume) == set()
