"""The AWS side: network, EKS cluster, node groups and roles."""
