"""`kubetide init`."""
