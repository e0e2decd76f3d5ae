"""A client for Selectel's Keystone, MKS API v1 and quota manager."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, TypeVar

import httpx
import yaml
from pydantic import TypeAdapter

from kubetide.selectel.credentials import Credentials
from kubetide.selectel.errors import Rejected, SelectelError, Uncertain
from kubetide.selectel.models import CatalogEntry, Cluster, KubeVersion, NodeGroup, Quota
from kubetide.selectel.waiting import MINUTE, attempts

T = TypeVar("T")
Body = dict[str, Any]

RETRY_SECONDS = 2 * MINUTE
# Longer, because the operation in the way may be the creation of servers.
BUSY_SECONDS = 30 * MINUTE
_TIMEOUT = httpx.Timeout(120, connect=15)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_MKS, _QUOTAS = "managed-kubernetes", "quota-manager"
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_tls_context = cache(httpx.create_ssl_context)

# At the DEBUG level httpcore logs every answer's headers, and Keystone's hold the token.
logging.getLogger("httpcore.http11").addFilter(lambda record: "x-subject-token" not in record.getMessage().lower())


@dataclass(frozen=True)
class _Session:
    token: str = field(repr=False)
    catalog: list[CatalogEntry]


def _field(key: str, kind: type[T]) -> Callable[[httpx.Response], T]:
    adapter: TypeAdapter[T] = _adapter(kind)
    return lambda response: adapter.validate_python(response.json()[key])


def _nothing(response: httpx.Response) -> None:
    """A write's answer is not needed, but a page from a proxy must not pass for one."""
    if response.content:
        response.json()


def _kubeconfig(response: httpx.Response) -> str:
    if not yaml.safe_load(response.text)["clusters"]:
        raise ValueError("no clusters")
    return response.text


def _session(response: httpx.Response) -> _Session:
    catalog = _adapter(list[CatalogEntry]).validate_python(response.json()["token"]["catalog"])
    return _Session(response.headers["X-Subject-Token"], catalog)


def _failure(what: str, response: httpx.Response) -> SelectelError:
    status = response.status_code
    try:
        reason = response.json()["error"]["message"]
    except (ValueError, KeyError, TypeError):
        reason = None
    said = f"Selectel answered {what} with {status} {reason or response.reason_phrase}"
    # A gateway's 404 page must not read as "it is gone": Pulumi would forget something that is still billed.
    if not response.is_client_error or (
        status == 404 and reason is None and "X-Auth-Token" in response.request.headers
    ):
        return Uncertain(said)
    return Rejected(status, said)


class Client:
    """Repeats what is safe to repeat. A create or an upgrade raises Uncertain instead: the caller must look first."""

    def __init__(self, project_id: str, region: str) -> None:
        self._credentials = Credentials.from_environment()
        self._project_id = project_id
        self._region = region
        self._http = httpx.Client(timeout=_TIMEOUT, verify=_tls_context())
        self._session: _Session | None = None
        self._login_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def quotas(self) -> dict[str, list[Quota]]:
        path = f"/projects/{self._project_id}/quotas"
        return self._call("GET", path, _field("quotas", dict[str, list[Quota]]), service=_QUOTAS)

    def versions(self) -> list[str]:
        return [each.version for each in self._call("GET", "/kubeversions", _field("kube_versions", list[KubeVersion]))]

    def clusters(self) -> list[Cluster]:
        return self._call("GET", "/clusters", _field("clusters", list[Cluster]))

    def cluster(self, cluster: str) -> Cluster | None:
        return self._unless_gone("GET", f"/clusters/{cluster}", _field("cluster", Cluster))

    def create_cluster(self, body: Body) -> Cluster:
        return self._call("POST", "/clusters", _field("cluster", Cluster), {"cluster": body}, repeatable=False)

    def update_cluster(self, cluster: str, body: Body) -> None:
        self._call("PUT", f"/clusters/{cluster}", _nothing, {"cluster": body})

    def upgrade_cluster(self, cluster: str, step: str) -> None:
        """`step` is `minor` or `patch`."""
        self._call("POST", f"/clusters/{cluster}/upgrade-{step}-version", _nothing, repeatable=False)

    def delete_cluster(self, cluster: str) -> None:
        self._unless_gone("DELETE", f"/clusters/{cluster}", _nothing)

    def kubeconfig(self, cluster: str) -> str:
        return self._call("GET", f"/clusters/{cluster}/kubeconfig", _kubeconfig)

    def groups(self, cluster: str) -> list[NodeGroup]:
        return self._call("GET", f"/clusters/{cluster}/nodegroups", _field("nodegroups", list[NodeGroup]))

    def group(self, cluster: str, group: str) -> NodeGroup | None:
        return self._unless_gone("GET", f"/clusters/{cluster}/nodegroups/{group}", _field("nodegroup", NodeGroup))

    def create_group(self, cluster: str, body: Body) -> None:
        self._call("POST", f"/clusters/{cluster}/nodegroups", _nothing, {"nodegroup": body}, repeatable=False)

    def update_group(self, cluster: str, group: str, body: Body) -> None:
        self._call("PUT", f"/clusters/{cluster}/nodegroups/{group}", _nothing, {"nodegroup": body})

    def resize_group(self, cluster: str, group: str, size: int) -> None:
        self._call("POST", f"/clusters/{cluster}/nodegroups/{group}/resize", _nothing, {"nodegroup": {"desired": size}})

    def delete_group(self, cluster: str, group: str) -> None:
        self._unless_gone("DELETE", f"/clusters/{cluster}/nodegroups/{group}", _nothing)

    def _unless_gone(self, method: str, path: str, read: Callable[[httpx.Response], T]) -> T | None:
        try:
            return self._call(method, path, read)
        except Rejected as refusal:
            if refusal.status != 404:
                raise
            return None

    def _call(
        self,
        method: str,
        path: str,
        read: Callable[[httpx.Response], T],
        body: Body | None = None,
        *,
        repeatable: bool = True,
        service: str = _MKS,
    ) -> T:
        logins_left = 3
        for _ in attempts(BUSY_SECONDS):
            session = self._logged_in()
            request = self._http.build_request(
                method, self._endpoint(session, service) + path, json=body, headers={"X-Auth-Token": session.token}
            )
            try:
                return self._send(request, read, repeatable)
            except Rejected as refusal:
                last = refusal
            if last.status == 401 and (logins_left := logins_left - 1):
                self._session = None  # The token has expired, and the request had no effect.
            elif last.status != 409:
                break
            elif not repeatable:
                # MKS may be busy with this very request, from a try that was killed.
                raise Uncertain(last.message)
        raise last

    def _send(self, request: httpx.Request, read: Callable[[httpx.Response], T], repeatable: bool) -> T:
        what = f"{request.method} {request.url.path}"
        for _ in attempts(RETRY_SECONDS):
            failure: SelectelError
            try:
                response = self._http.send(request)
                if response.is_success:
                    return read(response)
                failure = _failure(what, response)
            except _NEVER_SENT as error:
                failure = SelectelError(
                    f"cannot reach {request.url.host}: {error}", "check OS_AUTH_URL and the network"
                )
            except httpx.HTTPError as error:
                failure = Uncertain(f"{what} got no answer ({type(error).__name__})")
            except (ValueError, KeyError, TypeError, yaml.YAMLError):
                failure = Uncertain(f"{what} got an answer that is not the API's")
            if (isinstance(failure, Rejected) and failure.status != 429) or (
                isinstance(failure, Uncertain) and not repeatable
            ):
                break
        raise failure

    def _logged_in(self) -> _Session:
        with self._login_lock:
            if self._session is None:
                url = self._credentials.auth_url.rstrip("/") + "/auth/tokens"
                request = self._http.build_request("POST", url, json=self._credentials.token_request(self._project_id))
                try:
                    self._session = self._send(request, _session, repeatable=True)
                except Rejected as refusal:
                    # Not a Rejected any more: a 404 from Keystone must not read as "the cluster is gone".
                    suspects = "OS_USERNAME, OS_PASSWORD and OS_DOMAIN_NAME, and the user's role in selectel:projectId"
                    fix = f"check {suspects if refusal.status in (401, 403) else 'OS_AUTH_URL'}"
                    raise SelectelError(f"the login failed: {refusal.message}", fix) from None
            return self._session

    def _endpoint(self, session: _Session, service: str) -> str:
        urls = {
            endpoint.region_id: endpoint.url
            for entry in session.catalog
            for endpoint in entry.endpoints
            if entry.type == service and endpoint.interface == "public"
        }
        if self._region not in urls:
            fix = f"set selectel:region to one of: {', '.join(sorted(map(str, urls)))}"
            raise SelectelError(f"Selectel has no {service} service in {self._region}", fix)
        return urls[self._region].rstrip("/")
