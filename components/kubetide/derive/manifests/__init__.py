"""Kubernetes objects as plain data, under the names that the API uses."""
