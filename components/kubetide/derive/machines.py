"""What an EKS node boots: its Amazon Linux 2023 image and, if self-managed, its user data."""

import base64
from dataclasses import dataclass

import yaml

from kubetide.derive.groups import instances_of, node_labels
from kubetide.spec import NodeGroupSpec, Stack


@dataclass(frozen=True)
class JoinDetails:
    endpoint: str
    certificate_authority: str
    service_cidr: str


def ami_type(group: NodeGroupSpec) -> str:
    instance = instances_of(group)[0]
    return f"AL2023_{'ARM_64' if instance.arch == 'arm64' else 'x86_64'}_{'NVIDIA' if instance.gpus else 'STANDARD'}"


def ami_parameter(version: str, group: NodeGroupSpec) -> str:
    """The public SSM parameter that holds the AMI's id."""
    instance = instances_of(group)[0]
    variant = f"{'arm64' if instance.arch == 'arm64' else 'x86_64'}/{'nvidia' if instance.gpus else 'standard'}"
    return f"/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/{variant}/recommended/image_id"


def user_data(stack: Stack, name: str, join: JoinDetails) -> str:
    """A self-managed node's nodeadm configuration, in base64. ASG tags only describe: these flags are what counts."""
    labels = ",".join(f"{key}={value}" for key, value in node_labels(stack, name).items())
    kubelet_flags = [f"--node-labels={labels}"]
    if taints := stack.node_groups[name].taints:
        kubelet_flags.append(f"--register-with-taints={','.join(map(str, sorted(taints)))}")
    node_config = {
        "apiVersion": "node.eks.aws/v1alpha1",
        "kind": "NodeConfig",
        "spec": {
            "cluster": {
                "name": stack.cluster.name,
                "apiServerEndpoint": join.endpoint,
                "certificateAuthority": join.certificate_authority,
                "cidr": join.service_cidr,
            },
            "kubelet": {"flags": kubelet_flags},
        },
    }
    # Quoted throughout, since nodeadm's YAML parser takes names such as `y` and `1e3` for other types than PyYAML does.
    text = yaml.safe_dump(node_config, default_style='"', width=1 << 20)
    return base64.b64encode(_multipart([("application/node.eks.aws", text)]).encode()).decode()


def _multipart(parts: list[tuple[str, str]]) -> str:
    boundary = "KUBETIDE"
    body = "".join(f"--{boundary}\nContent-Type: {kind}\n\n{text}\n" for kind, text in parts)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="{boundary}"\n\n{body}--{boundary}--\n'
