"""`kubetide plan`."""
