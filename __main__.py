import pulumi

from kubetide import AutoscaledCluster, stack_from_config

stack = stack_from_config()
cluster = AutoscaledCluster(stack.cluster.name, stack)
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
