"""STS and EKS over HTTP on loopback, for an AWS SDK. Signatures are read for their scope, and not verified."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

from kubetide_sandbox.aws import api
from kubetide_sandbox.aws.cloud import Cloud
from kubetide_sandbox.aws.kind import Call
from kubetide_sandbox.aws.login import KEYS
from kubetide_sandbox.plugins.protocol import Refused
from kubetide_sandbox.store import Store

_SCOPE = re.compile(r"Credential=[^/]+/\d{8}/([^/]+)/(sts|eks)/aws4_request")
_STATUS = {"AccessDenied": 403, "MissingAuthenticationToken": 403, "ResourceNotFound": 404, "UnknownOperation": 404}


class AwsServer:
    """Serves while it is entered."""

    def __init__(self, store: Store) -> None:
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.store = store
        self.url = f"http://127.0.0.1:{self._listener.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=(0.2,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()

    def environment(self) -> dict[str, str]:
        keys = {name.upper(): value for name, value in KEYS.items()}
        return keys | {"AWS_ENDPOINT_URL": self.url, "AWS_EC2_METADATA_DISABLED": "true"}


class _Listener(ThreadingHTTPServer):
    store: Store
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    server: _Listener

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        scope = _SCOPE.search(self.headers["Authorization"] or "")
        try:
            if scope is None:
                raise Refused("MissingAuthenticationToken: the stand-in takes signed requests for STS and EKS only")
            self._reply(200, self._answer(scope[1], scope[2], body))
        except Refused as refusal:
            self._refuse(str(refusal), as_xml=self.path == "/")

    do_GET = do_POST = do_DELETE = _serve

    def _answer(self, region: str, service: str, body: str) -> str:
        caller = api.caller_of(self.headers["X-Amz-Security-Token"] or "")
        if service == "sts":
            return api.sts(Call(Cloud(self.server.store.read()), region, caller), dict(parse_qsl(body)))
        path, _, query = self.path.partition("?")
        parameters = json.loads(body) if body else dict(parse_qsl(query))
        with self.server.store.transaction() as state:
            return json.dumps(api.eks(Call(Cloud(state), region, caller), self.command, unquote(path), parameters))

    def _refuse(self, refusal: str, as_xml: bool) -> None:
        code, _, message = refusal.partition(": ")
        code = code.removesuffix("Exception")
        status = _STATUS.get(code, 400)
        if as_xml:
            self._reply(status, api.xml({"ErrorResponse": {"Error": {"Code": code, "Message": message}}}))
        else:
            status = 429 if code == "Throttling" else status
            self._reply(status, json.dumps({"message": message}), error=f"{code}Exception")

    def _reply(self, status: int, body: str, error: str = "") -> None:
        self.send_response_only(status)
        if error:
            self.send_header("x-amzn-ErrorType", error)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
