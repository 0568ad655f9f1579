"""Where batches are calculated: on threads, or on a cluster."""
