"""IAM policy documents, and which of them the autoscaler's role has."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from kubetide.derive.names import ROLE_ANNOTATION
from kubetide_policies.pods import Autoscaler
from kubetide_policies.program import UNKNOWN, Program, Resource, dig, is_known, listed

ROLE = "aws:iam/role:Role"
POLICY = "aws:iam/policy:Policy"
ATTACHMENT = "aws:iam/rolePolicyAttachment:RolePolicyAttachment"
ASSOCIATION = "aws:eks/podIdentityAssociation:PodIdentityAssociation"
_INLINE = "aws:iam/rolePolicy:RolePolicy"

Statement = dict[str, Any]


def statements(document: Any) -> list[Statement] | None:
    """None if the document is not known yet, or is no document."""
    try:
        parsed = json.loads(document) if isinstance(document, str) else document
    except ValueError:
        return None
    if not isinstance(parsed, dict):
        return None
    return [each for each in listed(parsed.get("Statement")) if isinstance(each, dict)]


def permission_documents(resource: Resource) -> list[Any]:
    if resource.is_a(POLICY, _INLINE, "aws:iam/userPolicy:UserPolicy", "aws:iam/groupPolicy:GroupPolicy"):
        return [resource["policy"]]
    if resource.is_a(ROLE):
        inline = resource["inlinePolicies"]
        return [UNKNOWN] if inline is UNKNOWN else [dig(each, "policy") for each in inline or []]
    return []


def allows(statement: Statement, action: str) -> bool:
    def matches(key: str) -> bool:
        return any(fnmatchcase(action.lower(), str(pattern).lower()) for pattern in listed(statement.get(key)))

    return statement.get("Effect") == "Allow" and (
        not matches("NotAction") if "NotAction" in statement else matches("Action")
    )


def conditions(statement: Statement) -> Iterator[tuple[str, str, list[Any]]]:
    """Each operator, key and list of values."""
    block = statement.get("Condition")
    for operator, tests in block.items() if isinstance(block, dict) else ():
        for key, values in tests.items() if isinstance(tests, dict) else ():
            yield operator, key, [UNKNOWN] if values is UNKNOWN else listed(values)


def associations(autoscaler: Autoscaler) -> list[Resource]:
    found = autoscaler.program.beside(autoscaler.resource, ASSOCIATION)
    return [each for each in found if autoscaler.is_account(each["namespace"], each["serviceAccount"])]


def role_annotation(autoscaler: Autoscaler) -> Any:
    annotations = account["metadata.annotations"] if (account := autoscaler.service_account) else None
    return annotations.get(ROLE_ANNOTATION) if isinstance(annotations, dict) else annotations


def role_of(autoscaler: Autoscaler) -> Resource | None:
    """Its role, if this program declares it."""
    program, account, arn = autoscaler.program, autoscaler.service_account, role_annotation(autoscaler)
    if account and arn:
        named = [each for each in program.all(ROLE) if isinstance(arn, str) and arn.rpartition("/")[2] in each.names()]
        roles = named or program.referred_to(account, "metadata", ROLE)
    else:
        roles = [role for each in associations(autoscaler) for role in program.referred_to(each, "roleArn", ROLE)]
    return roles[0] if len(roles) == 1 else None


def attached_elsewhere(program: Program, role: Resource) -> list[Any]:
    """The ARNs of the role's managed policies that this program does not declare."""
    attachments = program.referring_to(role, ATTACHMENT, "role")
    arns = [each["policyArn"] for each in attachments if not program.referred_to(each, "policyArn", POLICY)]
    return arns + listed(role["managedPolicyArns"])


def permissions_of(program: Program, role: Resource) -> list[Statement] | None:
    """Every statement that the role has; None if some are out of sight."""
    attachments = program.referring_to(role, ATTACHMENT, "role")
    managed = [policy for each in attachments for policy in program.referred_to(each, "policyArn", POLICY)]
    holders = [role, *program.referring_to(role, _INLINE, "role"), *managed]
    parsed = [statements(document) for holder in holders for document in permission_documents(holder)]
    other_ways = program.referring_to(role, "PolicyAttachment", "roles") or role["managedPolicyArns"]
    if None in parsed or other_ways or attached_elsewhere(program, role) or not is_known(parsed):
        return None
    return [statement for each in parsed for statement in each or []]
