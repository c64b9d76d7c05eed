"""`memories export --format markdown` into a folder that exists, against a Center on a socket."""

import base64
import gc
import json
import os
import shutil
import subprocess
import tracemalloc
from itertools import count
from pathlib import Path

from center.transfer.mirror_names import MANIFEST
from center.transfer.sources import own_markdown
from gateway.cli.mirror.folder import Folder
from tests.gateway.cli import test_import_export as transfer
from tests.support.exports import write_folder

cli, url, join, me = transfer.cli, transfer.url, transfer.join, transfer.me
OUT, EXPORT = Path("out"), ("export", "out", "--format", "markdown")


def put(member, title, body="Text", asset=None, **fields):
    content = {"title": title, "body": body, **fields}
    return member.rpc("put", content=content, asset=asset)["asset"]


def attach(member, title, data, **fields):
    return put(member, title, base64.urlsafe_b64encode(data).decode(), kind="file", **fields)


def mirror(member, *flags):
    report = member.ok(*EXPORT, *flags)
    done = report["changes"] | {"kept": [each["item"] for each in report["kept"]]}
    return {name: paths for name, paths in done.items() if paths}


def texts():
    return {str(p.relative_to(OUT)): p.read_bytes() for p in OUT.rglob("*") if p.is_file()}


def stamps():
    return {p: (p.lstat().st_ino, p.lstat().st_mtime_ns) for p in (OUT, *OUT.rglob("*"))}


def append(name, text=" Mine."):
    with (OUT / name).open("a") as file:
        file.write(text)


def git(*arguments):
    line = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def test_only_what_changed_is_written(me):
    tea, milk, fig = (put(me, title) for title in ("Tea", "Milk", "Fig"))
    attach(me, "map.png", b"\x89PNG")
    assert len(mirror(me, "--dry-run")["added"]) == 4 and not OUT.exists()
    mirror(me)
    before = stamps()
    assert mirror(me) == {} and stamps() == before
    put(me, "Tea", "Green", tea)
    put(me, "MILK", asset=milk)
    me.rpc("delete", asset=fig)
    wanted = {"updated": ["Tea.md"], "renamed": ["Milk.md → MILK.md"], "removed": ["Fig.md"]}
    assert mirror(me, "--dry-run") == wanted and stamps() == before
    assert mirror(me) == wanted
    assert set(texts()) == {MANIFEST, "Tea.md", "MILK.md", "Files/map.png", "Files/map.png.md"}
    assert stamps()[OUT / "Files/map.png"] == before[OUT / "Files/map.png"]
    assert me.imports("out") == (0, 0, 3)


def test_namesakes_keep_their_names(me):
    first = put(me, "Tea", "One")
    mirror(me)
    put(me, "tea", "Two")
    put(me, "Tea", "One more", first)
    assert mirror(me) == {"added": ["tea 2.md"], "updated": ["Tea.md"]}
    me.rpc("delete", asset=first)
    assert mirror(me) == {"removed": ["Tea.md"]}


def test_what_it_did_not_write_is_never_touched(me):
    own = {
        "TEA.md": "Mine",
        "Cafe\u0301.md": "Mine",
        ".obsidian/app.json": "{}",
        "files/a.txt": "A",
    }
    write_folder(OUT, own)
    (OUT / "Link.md").symlink_to("../nowhere")
    before = texts()
    assets = [put(me, title) for title in ("Tea", "Café", "Link")] + [attach(me, "a.txt", b"B")]
    assert mirror(me) == {"added": ["Café 2.md", "Files/a 2.txt", "Link 2.md", "Tea 2.md"]}
    shutil.copy(OUT / "Tea 2.md", OUT / "Copy.md")
    for asset in assets:
        me.rpc("delete", asset=asset)
    assert len(mirror(me)["removed"]) == 4
    assert texts().items() >= before.items() and set(texts()) - set(before) == {MANIFEST, "Copy.md"}
    assert (OUT / "Link.md").is_symlink() and not Path("nowhere").exists()


def test_no_link_and_no_manifest_leads_out_of_the_folder(me):
    put(me, "Tea")
    mirror(me)
    (OUT / "Tea.md").rename("Tea.md")
    (OUT / "Tea.md").symlink_to("../Tea.md")
    assert mirror(me) == {"kept": ["Tea.md"]}
    (OUT / "Files").symlink_to("../notes")
    attach(me, "a.txt", b"A")
    assert "is a link or a file" in me.refused(*EXPORT)
    (OUT / MANIFEST).write_text((OUT / MANIFEST).read_text().replace('"Tea.md"', '"../Tea.md"'))
    assert "is damaged" in me.refused(*EXPORT)


def test_an_edit_stays_until_it_is_imported_or_given_up(me):
    tea, milk, fig, oat = (put(me, title) for title in ("Tea", "Milk", "Fig", "Oat"))
    mirror(me)
    for name in ("Tea.md", "Milk.md", "Fig.md"):
        append(name)
    (OUT / "Oat.md").write_text((OUT / "Oat.md").read_text().replace("\nid:", "\nstars: 5\nid:"))
    me.rpc("delete", asset=fig)
    before = texts()
    assert sorted(mirror(me)["kept"]) == ["Fig.md", "Milk.md", "Oat.md", "Tea.md"]
    assert texts() == before
    (OUT / "Milk.md").unlink()
    me.imports("out")
    assert me.rpc("read", asset=tea)["body"] == "Text Mine."
    put(me, "Green tea", "Later", tea)
    put(me, "Oat", "Later", oat)
    done = mirror(me)
    assert (done["added"], done["renamed"]) == (["Milk.md"], ["Tea.md → Green tea.md"])
    assert sorted(done["kept"]) == ["Fig.md", "Oat.md"] and milk in (OUT / "Milk.md").read_text()


class Killed(BaseException):
    pass


def test_a_run_that_dies_at_any_step_is_finished_by_the_next(me, monkeypatch):
    tea, milk, fig = (put(me, title) for title in ("Tea", "Milk", "Fig"))
    mirror(me)
    shutil.copytree(OUT, "start")
    put(me, "Milk", "Was tea", tea)
    put(me, "Tea", "Was milk", milk)
    put(me, "Fig", "Ripe", fig)
    attach(me, "a.txt", b"A", private=True)
    mirror(me)
    wanted = texts()
    for steps in count():
        shutil.rmtree(OUT)
        shutil.copytree("start", OUT)
        allowed = iter(range(steps))

        def dying(draft, target, allowed=allowed):
            if next(allowed, None) is None:
                raise Killed
            os.rename(draft, target)  # noqa: PTH104

        try:
            with monkeypatch.context() as patch:
                patch.setattr(Path, "replace", dying)
                mirror(me)
            break
        except Killed:
            (OUT / ".memories-draft").write_text("Half")
        assert "kept" not in mirror(me) and texts() == wanted
    assert steps == 10


def test_two_exports_do_not_write_at_once(me):
    with Folder(OUT).locked():
        assert "Another export" in me.refused(*EXPORT)


def test_git_gets_nothing_private_and_its_line_ends_are_no_edit(me):
    diary = put(me, "Hush diary", private=True)
    tea = put(me, "Tea", "One\nTwo\n", links=[diary])
    attach(me, "a.txt", b"One\nTwo\n")
    attach(me, "Hush.txt", b"Hush", private=True)
    git("init", "out")
    assert me.ok(*EXPORT)["private"] == 2
    git("-C", "out", "add", ".")
    git("-C", "out", "commit", "-m", "Notes")
    assert "Hush" not in git("-C", "out", "show")
    OUT.rename("first")
    git("clone", "-c", "core.autocrlf=true", "first", "out")
    assert (OUT / "Files/a.txt").read_bytes() == b"One\r\nTwo\r\n"
    assert set(mirror(me)) == {"added"} and git("-C", "out", "status", "--short") == ""
    assert me.imports("out") == (0, 0, 4)
    put(me, "Tea", asset=tea, private=True)
    assert mirror(me) == {"renamed": ["Tea.md → Private memories/Tea.md"]}


def test_another_vault_is_refused_unless_it_takes_over(me, join):
    put(me, "Tea")
    mirror(me)
    other, before = join(), texts()
    put(other, "Milk")
    assert "another vault" in other.refused(*EXPORT) and texts() == before
    assert mirror(other, "--take-over") == {"added": ["Milk.md"], "removed": ["Tea.md"]}
    (OUT / MANIFEST).unlink()
    assert "another vault" in me.refused(*EXPORT)


def test_a_narrower_view_removes_nothing(me):
    put(me, "Tea", project="home")
    put(me, "Diary", private=True)
    mirror(me)
    with transfer.CenterClient(me.url, transfer.ADMIN) as admin:
        vault = me.rpc("read", asset=me.records()[0].id)["author"]["subject"]
        fields = {"scope": "allow_all", "id": f"{vault}-less", "projects": ["home"]}
        narrow = transfer.Member(
            me.url, admin.add_member(transfer.NewMember(vault, **fields)).token
        )
    before = texts()
    assert "wider access" in narrow.refused(*EXPORT) and texts() == before


def test_an_edit_of_a_note_that_is_private_by_now_is_pointed_out(me):
    tea = put(me, "Tea")
    mirror(me)
    append("Tea.md")
    put(me, "Tea", asset=tea, private=True)
    [kept] = me.ok(*EXPORT)["kept"]
    assert "git does not ignore this copy" in kept["why"]


def test_an_export_without_a_manifest_is_taken_over(me):
    assets = {title: put(me, title) for title in ("Same", "Stale", "Gone", "Edited", "Both")}
    put(me, "Diary", private=True)
    attach(me, "a.txt", b"A")
    namer = own_markdown.Namer()
    write_folder(OUT, dict(f for each in me.records() for f in own_markdown.files_of(each, namer)))
    shutil.copy(OUT / "Same.md", OUT / "Copy.md")
    for title in ("Stale", "Both"):
        put(me, title, "Later", assets[title])
    me.rpc("delete", asset=assets["Gone"])
    append("Edited.md")
    append("Both.md")
    done = mirror(me)
    assert sorted(done.pop("kept")) == ["Both.md", "Edited.md"]
    assert done == {
        "updated": ["Files/a.txt", "Same.md", "Stale.md"],
        "renamed": ["Diary.md → Private memories/Diary.md"],
        "removed": ["Gone.md"],
    }
    assert set(mirror(me)) == {"kept"} and (OUT / "Copy.md").exists()


def test_links_lead_to_files_and_come_back_as_they_were(me, join):
    put(me, "Plan: May", aliases=["Spring"])
    put(me, "Ada", source="People/Ada.md")
    attach(me, "my map.png", b"\x89", source="img/my map.png")
    body = (
        "[[Plan: May#Aim]] [[Spring|it]] [[ada]] [[People/Ada]] ![](img/my%20map.png) `[[Spring]]`"
    )
    put(me, "Hub", body, links=[put(me, "Tea")])
    mirror(me)
    note = (OUT / "Hub.md").read_text()
    assert note.endswith(
        "linked_notes:\n- '[[Tea]]'\n---\n[[Plan May#Aim|Plan: May]] [[Plan May|it]] [[ada]] "
        "[[Ada|People/Ada]] ![](Files/my%20map.png) `[[Spring]]`"
    )
    other = join()
    assert (me.imports("out"), other.imports("out")) == ((0, 0, 5), (5, 0, 0))
    assert other.by_title()["Hub"].body == body


def test_a_manifest_cannot_pass_off_another_file_as_a_notes_attachment(me):
    tea = put(me, "Tea")
    mirror(me)
    (OUT / "diary.txt").write_text("Mine")
    manifest = json.loads((OUT / MANIFEST).read_text())
    manifest["files"] = {"diary.txt": {"id": tea}, "Tea.md": {"id": tea}}
    (OUT / MANIFEST).write_text(json.dumps(manifest))
    mirror(me)
    assert texts()["diary.txt"] == b"Mine"


def test_git_does_not_get_the_file_of_a_private_note_or_text(me):
    put(me, "Diagnosis", private=True, links=[attach(me, "scan.png", b"\x89PNG")])
    mirror(me)
    assert [path for path in texts() if not path.startswith("Private memories/")] == [MANIFEST]
    assert me.imports("out") == (0, 0, 2)


def test_attachments_are_not_all_in_memory_at_once(me, monkeypatch):
    in_use, write = [], Folder.write

    def measured(*arguments, **options):
        if not in_use:
            gc.collect()
            in_use.append(tracemalloc.get_traced_memory()[0])
        write(*arguments, **options)

    monkeypatch.setattr(Folder, "write", measured)
    for number in range(40):
        attach(me, f"{number}.png", bytes(200_000))
    tracemalloc.start()
    try:
        assert len(mirror(me)["added"]) == 40
        assert in_use[0] < 40 * 200_000
    finally:
        tracemalloc.stop()
