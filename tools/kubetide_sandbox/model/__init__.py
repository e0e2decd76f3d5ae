"""Stand-ins for machines, kubelets and the Cluster Autoscaler. They read what was deployed, never the stack file."""
