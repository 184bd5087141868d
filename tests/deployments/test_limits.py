"""To try the real limit of jobs, which takes minutes: JOBFLOW_MAX_JOBS=1000000"""

import os


def test_input_at_each_limit_works_and_past_it_is_refused_within_a_memory_cap(shell):
    settings = {"JOBFLOW": {"MAX_JOBS": int(os.environ.get("JOBFLOW_MAX_JOBS", "20000"))}}
    shell("from tests.deployments import at_the_limits; at_the_limits.main()", settings=settings)
