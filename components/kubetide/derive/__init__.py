"""What follows from the spec: names, tags, flags, RBAC and IAM."""
