"""A policy pack that catches autoscaling mistakes in any Pulumi program."""
