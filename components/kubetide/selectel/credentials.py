"""Selectel's credentials. They come from the environment alone, so that they never reach Pulumi's state."""

import os
import re
from dataclasses import dataclass, field
from typing import Any, Self

from kubetide.selectel.errors import SelectelError

_REQUIRED = {
    "OS_AUTH_URL": "https://cloud.api.selcloud.ru/identity/v3",
    "OS_DOMAIN_NAME": "your account's number",
    "OS_USERNAME": "a service user's name",
    "OS_PASSWORD": "that user's password",
}
# The password is sent there, so plain http will do only on this machine.
_ADDRESS = re.compile(r"(https://[\w.-]+|http://127\.0\.0\.1|http://localhost)(:\d{1,5})?(/[\w./-]*)?", re.ASCII)


@dataclass(frozen=True)
class Credentials:
    auth_url: str
    domain: str
    username: str
    password: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        values = {name: os.environ.get(name, "") for name in _REQUIRED}
        # Selectel's own rc file sets this one, and a user of another account needs it.
        values["OS_DOMAIN_NAME"] = os.environ.get("OS_USER_DOMAIN_NAME") or values["OS_DOMAIN_NAME"]
        if missing := [name for name, value in values.items() if not value]:
            fix = "set " + "; ".join(f"{name} to {_REQUIRED[name]}" for name in missing)
            raise SelectelError(f"the environment lacks {', '.join(missing)}", fix)
        if not _ADDRESS.fullmatch(values["OS_AUTH_URL"]):
            raise SelectelError("OS_AUTH_URL is not an https address", f"set it to {_REQUIRED['OS_AUTH_URL']}")
        return cls(*values.values())

    def token_request(self, project_id: str) -> dict[str, Any]:
        user = {"name": self.username, "password": self.password, "domain": {"name": self.domain}}
        identity = {"methods": ["password"], "password": {"user": user}}
        return {"auth": {"identity": identity, "scope": {"project": {"id": project_id}}}}
