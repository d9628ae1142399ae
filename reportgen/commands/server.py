"""A web server for previews: on loopback, for one folder, with pages that reload after each build."""

from __future__ import annotations

import json
import mimetypes
import re
import socketserver
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from reportgen.errors import InputError
from reportgen.releases.store.names import stays_inside

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8000
STATE = "/.state"
# Stated, since Windows takes these from a registry in which they are often wrong.
TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css", ".csv": "text/csv"}


class PreviewServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, site: Path, port: int) -> None:
        self.allow_reuse_address = sys.platform != "win32"  # on Windows, this would share a port that is in use
        super().__init__((LOOPBACK, port), _Handler)
        self.site = site.resolve()
        self.state: dict[str, Any] = {"build": "", "error": None}
        """Pages reload when `build` changes, and show `error` while there is one."""

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/"


def listening(site: Path, port: int | None) -> PreviewServer:
    if port is None:
        with suppress(OSError):
            return PreviewServer(site, USUAL_PORT)
    try:
        return PreviewServer(site, port or 0)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


class _Handler(BaseHTTPRequestHandler):
    server: PreviewServer

    def do_GET(self) -> None:
        with suppress(ConnectionError):  # the reader has moved on
            self._answer(unquote(self.path.partition("?")[0]))

    do_HEAD = do_GET

    def _answer(self, path: str) -> None:
        # Otherwise any web page could read the preview, by pointing its own host name at this machine.
        if not re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers.get("Host", LOOPBACK), re.IGNORECASE):
            return self.send_error(HTTPStatus.FORBIDDEN)
        state = self.server.state
        if path == STATE:
            return self._send(json.dumps(state).encode(), "application/json")
        relative = (path + "index.html" if path.endswith("/") else path).removeprefix("/")
        try:
            file = (self.server.site / relative).resolve()
            if not stays_inside(relative) or "/." in f"/{relative}" or not file.is_relative_to(self.server.site):
                return self.send_error(HTTPStatus.NOT_FOUND)
            if file.is_dir():
                return self._send(b"", "text/plain", HTTPStatus.FOUND, Location=f"/{quote(relative)}/")
            content = file.read_bytes()
        except (OSError, ValueError, RuntimeError):
            return self.send_error(HTTPStatus.NOT_FOUND)
        kind = TYPES.get(file.suffix) or mimetypes.guess_type(file)[0] or "application/octet-stream"
        return self._send(_reloading(content, state["build"]) if file.suffix == ".html" else content, kind)

    def _send(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK, **headers: str) -> None:
        self.send_response(status)
        headers |= {"Content-Type": kind, "Content-Length": str(len(content)), "Cache-Control": "no-store"}
        for name, value in {**headers, "X-Content-Type-Options": "nosniff"}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _reloading(page: bytes, build: str) -> bytes:
    """The page with our script ahead of its security policy, and that policy letting it ask this server."""
    script = files("reportgen_templates").joinpath("single", "reload.js").read_bytes()
    tag = b'<script data-build="%b">%b</script>' % (build.encode(), script)
    page = page.replace(b"default-src 'none'", b"default-src 'none'; connect-src 'self'", 1)
    return page.replace(b"<head>", b"<head>" + tag, 1)
