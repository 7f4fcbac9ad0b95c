"""Many files: on this machine's threads, or on a Ray cluster."""
