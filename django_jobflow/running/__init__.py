"""Runs one job and says what became of it, the same way in a worker and in the caller's process."""
