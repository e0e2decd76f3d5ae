"""The HTTP server on loopback, which also acts out the faults."""

import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from kubetide_sandbox.selectel import faults, keystone, records, routes
from kubetide_sandbox.selectel.protocol import ApiError, Reply
from kubetide_sandbox.store import Store

_HTML = {"Content-Type": "text/html"}
_FAULTY_REPLIES = {
    "5xx-before": Reply(502, b"<html><h1>502 Bad Gateway</h1></html>", _HTML),
    "5xx-after": Reply(500),
    "404-before": Reply(404, b"<html><h1>404 Not Found</h1></html>", _HTML),
    "not-json": Reply(200, b"<html><h1>Back soon</h1></html>", _HTML),
}


@dataclass(frozen=True)
class Logged:
    """A request and the status of its reply, which is None if there was none. A login's body is left out."""

    method: str
    path: str
    body: Any
    status: int | None
    fault: str | None


class SelectelServer:
    """Serves while it is entered. Every operation takes `delay` seconds, and shows only after a quarter of them."""

    def __init__(self, store: Store, delay: float = 0.0, port: int = 0) -> None:
        self.store = store
        self.requests: list[Logged] = []
        self._closing = threading.Event()
        with store.transaction() as state:
            records.open_cloud(state)["delay"] = delay
        self._listener = _Listener(("127.0.0.1", port), _Handler)
        self._listener.selectel = self
        self.url = f"http://127.0.0.1:{self._listener.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()

    def environment(self) -> dict[str, str]:
        return {
            "OS_AUTH_URL": self.url + routes.IDENTITY,
            "OS_DOMAIN_NAME": keystone.ACCOUNT,
            "OS_USERNAME": keystone.USERNAME,
            "OS_PASSWORD": self.store.read()[records.KEY]["password"],
        }

    def respond(self, request: routes.Request) -> Reply | None:
        """The reply, or None to drop the connection."""
        if self._closing.is_set():
            return None
        fault = self._take_fault(request)
        kind = fault.kind if fault else ""
        reply = None if kind.endswith("-before") else self._answer(request, ends_in_error=kind == "ends-in-error")
        reply = None if kind.startswith(("drop", "hang")) else _FAULTY_REPLIES.get(kind, reply)
        body = None if request.path.startswith(routes.IDENTITY) else request.body
        self.requests.append(Logged(request.method, request.path, body, reply.status if reply else None, kind or None))
        if fault and kind.startswith("hang"):
            self._closing.wait(fault.seconds)
        return reply

    def _take_fault(self, request: routes.Request) -> faults.Fault | None:
        if not self.store.read()[records.KEY]["faults"]:
            return None
        with self.store.transaction() as state:
            fault = faults.take(state[records.KEY], request.method, request.path)
            if fault and fault.kind == "expired-token":
                keystone.expire_tokens(state[records.KEY])
        return fault

    def _answer(self, request: routes.Request, *, ends_in_error: bool) -> Reply:
        try:
            with self.store.transaction() as state:
                return routes.answer(state, request, self.url, ends_in_error=ends_in_error)
        except ApiError as refusal:
            return refusal.reply


class _Listener(ThreadingHTTPServer):
    selectel: SelectelServer
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        request = routes.Request(self.command, path, query, self.headers["X-Auth-Token"], self._body())
        if (reply := self.server.selectel.respond(request)) is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _body(self) -> object:
        """What is not JSON stays bytes, which every route refuses."""
        raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
        try:
            return json.loads(raw) if self.headers.get_content_type() == "application/json" else raw or None
        except ValueError:
            return raw or None

    def log_message(self, format: str, *args: Any) -> None:
        pass
