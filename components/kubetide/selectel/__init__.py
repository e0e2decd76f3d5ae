"""The Selectel side: network, MKS client and resources, cluster and node groups."""
