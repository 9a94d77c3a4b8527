"""A Bot API server of one's own, which serves no files over HTTP."""

import pytest

from bot.core.platform import DeliveryError


async def test_an_attachment_is_read_from_the_servers_folder(rig, tmp_path, monkeypatch):
    path = tmp_path / "file_0.log"
    found = {"file_unique_id": "1", "file_size": 5, "file_path": str(path)}
    monkeypatch.setattr(rig.server, "_api_getFile", lambda file_id: found | {"file_id": file_id})
    (log,) = (await rig.hear(document=rig.server.document("a.log", b"12345"))).attachments
    with pytest.raises(DeliveryError):  # The folder is on another machine.
        await rig.platform.download(log, 5)
    path.write_bytes(b"54321")
    assert await rig.platform.download(log, 5) == b"54321"
