"""Django signals. The sender is the job class, or None for a pipeline or a watch.

A receiver that raises is logged, and harms no job.
"""

from django.dispatch import Signal

# After the commit, for the root of each dispatch: run_id, name
dispatched = Signal()
# In the job's process, just before handle(): run_id, name, job
started = Signal()
# After the commit that queues another try: run_id, name, error_type, try_index
retrying = Signal()
# After the commit, for every node that ends: run_id, name, kind, status
finished = Signal()
