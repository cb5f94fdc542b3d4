"""What pitap keeps on disk."""
