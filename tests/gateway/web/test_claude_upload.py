"""Claude's data export on the Import page."""

import json
import zipfile
from io import BytesIO

from gateway.web.app.upload_reader import MAX_OTHER_BYTES

IMPORT = "/app/transfer/import"


async def test_its_zip_is_imported_however_much_its_conversations_unpack_to(join):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("conversations.json", b" " * (MAX_OTHER_BYTES + 1))
        archive.writestr("memories.json", json.dumps([{"conversations_memory": "Keeps bees."}]))
    editor, files = await join(), {"file": ("data.zip", packed.getvalue())}
    assert "Import 1 item" in (await editor.post(IMPORT, files, step="preview")).text
    await editor.post(IMPORT, files, step="import", format="claude")
    assert [each.body for each in (await editor.run("export")).records] == ["Keeps bees."]
