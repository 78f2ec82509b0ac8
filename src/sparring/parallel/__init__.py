"""Work spread over processes, here or on a Ray cluster."""
