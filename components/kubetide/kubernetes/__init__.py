"""What runs in the cluster, on any cloud."""
