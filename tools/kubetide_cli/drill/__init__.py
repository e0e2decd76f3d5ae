"""`kubetide drill`: a burst on a running cluster, timed and then undone."""
