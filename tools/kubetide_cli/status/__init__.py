"""`kubetide status`: what a running cluster shows of its autoscaling, and why things wait or stay."""
