import random
import string

from tests.fakes.scanning import Index, write

TOKEN = "".join(random.Random(36).choices(string.ascii_letters + string.digits, k=36))


async def test_a_key_is_cut_from_any_format_and_its_file_is_named_until_it_is_mended(tmp_path):
    key, index = "ghp" + "_" + TOKEN, Index(tmp_path)
    files = {
        "a.md": f"Deploy with {key} today.",
        "b.html": f"<h1>Deploying</h1><p>Deploy with {key} today.</p>",
        "c.csv": f"service,note\ndeploy,{key}\nmail,none\n",
    }
    write(tmp_path / "docs", files | {"d.md": "Set API_KEY=<your-key>."})
    for _ in range(2):
        assert (await index.scan({"path": "docs"})).redacted == list(files)
    for name in files:
        kept = repr((index.documents[name].converted, index.documents[name].sheets))
        assert TOKEN not in kept and "deploy" in kept.lower()
    write(tmp_path / "docs", {"a.md": "Deploy with your own key."})
    assert (await index.scan({"path": "docs"})).redacted == ["b.html", "c.csv"]
