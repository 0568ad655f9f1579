"""Where batches are calculated: on threads, in processes, or on a cluster."""
