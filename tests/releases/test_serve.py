import json
import re
import signal
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection

import pytest

from reportgen.commands.server import listening
from reportgen.errors import InputError
from tests.releases.cohorts import patients, study_in


def get(port, path, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_nothing_outside_the_site_is_served(tmp_path):
    site = tmp_path / "site"
    (site / "icu").mkdir(parents=True)
    (site / "index.html").write_bytes(b"catalogue")
    for secret in (tmp_path / "secret.txt", site / ".hidden"):
        secret.write_bytes(b"secret")
    (site / "link.txt").symlink_to(tmp_path / "secret.txt")
    with listening(site, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, port = server.server_address
        assert (host, get(port, "/")) == ("127.0.0.1", (200, b"catalogue"))
        for path in (
            "/../secret.txt",
            "/%2e%2e/secret.txt",
            "/..%5csecret.txt",
            "/link.txt",
            "/.hidden",
            "/icu/",
            "/%00",
        ):
            assert get(port, path)[0] == 404
        assert get(port, f"/{tmp_path}/secret.txt")[0] == 404
        assert get(port, "/", Host="example.org")[0] == 403
        with pytest.raises(InputError, match="--port"):
            listening(site, port)
        server.shutdown()


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_the_preview_follows_edits_and_survives_a_bad_one(tmp_path, visit):
    study = study_in(tmp_path / "icu", patients()) / "study.toml"
    settings = study.read_text(encoding="utf-8")
    start = "from signal import *; signal(SIGINT, default_int_handler); from reportgen.commands.cli import main; main()"
    arguments = [sys.executable, "-c", start, "serve", str(study), "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as serving:
        try:
            port = int(next(found[1] for line in serving.stdout if (found := re.search(r"1:(\d+)/", line))))
            page = visit(f"http://127.0.0.1:{port}/icu/latest/")
            study.write_text('titel = "x"\n' + settings, encoding="utf-8")
            page.get_by_role("alert").filter(has_text="titel").wait_for()
            study.write_text('title = "Mended"\n' + settings, encoding="utf-8")
            page.get_by_role("heading", name="Mended").wait_for()
            patients(333).to_csv(study.with_name("rows.csv"), index=False)
            page.locator(".facts").filter(has_text="333").wait_for()

            state = json.loads(get(port, "/.state")[1])
            study.with_name("unrelated.log").write_bytes(b"x")
            time.sleep(1)
            assert json.loads(get(port, "/.state")[1]) == state and state["error"] is None
            page.close()
        finally:
            serving.send_signal(signal.SIGINT)
    assert serving.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["icu"]
