"""The provider's side of a Helm release."""

import secrets
from collections.abc import Sequence

from kubetide_sandbox.kubernetes import releases
from kubetide_sandbox.kubernetes.config import active_cluster
from kubetide_sandbox.kubernetes.provider import KubernetesProvider, refusing
from kubetide_sandbox.kubernetes.releases import RELEASE, Releases
from kubetide_sandbox.plugins.protocol import Change, Props


class KubernetesWithHelm(KubernetesProvider):
    @property
    def _releases(self) -> Releases:
        return Releases(self._kube, self._cluster)

    def check(self, type_: str, name: str, olds: Props, news: Props) -> Props:
        if type_ != RELEASE:
            return super().check(type_, name, olds, news)
        active_cluster(self._config)
        return releases.checked(name, olds, news, secrets.token_hex(4), self._config.get("namespace") or "default")

    def diff(self, type_: str, old_inputs: Props, old_outputs: Props, news: Props, ignored: Sequence[str]) -> Change:
        if type_ != RELEASE:
            return super().diff(type_, old_inputs, old_outputs, news, ignored)
        return releases.change_between(old_inputs, news)

    def create(self, type_: str, inputs: Props, preview: bool) -> tuple[str, Props]:
        if type_ != RELEASE:
            return super().create(type_, inputs, preview)
        with refusing():
            return ("", inputs) if preview else self._releases.install(inputs)

    def read(self, type_: str, id_: str, inputs: Props, outputs: Props) -> Props | None:
        if type_ != RELEASE:
            return super().read(type_, id_, inputs, outputs)
        with refusing():
            return self._releases.read(id_)

    def update(
        self,
        type_: str,
        id_: str,
        old_inputs: Props,
        old_outputs: Props,
        news: Props,
        ignored: Sequence[str],
        preview: bool,
    ) -> Props:
        if type_ != RELEASE:
            return super().update(type_, id_, old_inputs, old_outputs, news, ignored, preview)
        with refusing():
            return news if preview else self._releases.upgrade(news)

    def delete(self, type_: str, id_: str, outputs: Props) -> None:
        if type_ != RELEASE:
            super().delete(type_, id_, outputs)
            return
        with refusing():
            self._releases.uninstall(id_)
