"""A worker: one supervisor, which does all the bookkeeping, and the processes that run jobs."""
