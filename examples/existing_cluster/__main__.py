"""The Cluster Autoscaler and headroom, on an EKS cluster and nodes that were made elsewhere."""

import pulumi
import pulumi_kubernetes as k8s

import kubetide

stack = kubetide.stack_from_config()

# If this program makes the cluster, build a kubetide.EksRef from its outputs, and use its kubeconfig.
cluster = kubetide.ExistingEksCluster("shop", stack)
provider = k8s.Provider("shop", kubeconfig=cluster.kubeconfig, enable_config_map_mutable=True)
in_cluster = pulumi.ResourceOptions(providers=[provider])

role = kubetide.AutoscalerRole("shop", stack, cluster.ref)
kubetide.ClusterAutoscaler("shop", stack, role.identity, role.asg_names, in_cluster)
kubetide.Headroom("shop", stack, in_cluster)

pulumi.export("autoscalerRoleArn", role.arn)
