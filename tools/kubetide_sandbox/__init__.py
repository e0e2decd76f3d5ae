"""A local cloud: the real Pulumi engine and Kubernetes control plane, with stand-ins for the rest."""
