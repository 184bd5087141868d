from django_jobflow import db
from django_jobflow.models import Node, Schedule
from django_jobflow.rules.record import SECOND
from tests.app.models import Entry
from tests.processes import wait_for


def timed(**timing):
    return {"JOB_MODULES": ["tests.features.scheduled"], "TIMING": timing}


def occurrences():
    return sorted(Entry.objects.values_list("number", flat=True))


def test_racing_workers_catch_up_once_and_dispatch_each_occurrence_once(processes):
    now = db.now() // SECOND
    Schedule.objects.create(name="stamp", rule="every 0:00:01", next_at=(now - 7200) * SECOND)
    for _ in range(3):
        processes.manage("runworker", "--processes", 1, settings=timed(every=1))
    for worker in processes.started:
        worker.wait_for_output("is ready")
    so_far = len(occurrences())
    wait_for(lambda: len(occurrences()) >= so_far + 3)
    found = occurrences()
    assert len(found) == len(set(found))
    assert found[0] >= now % 10**9


def test_runjobs_dispatches_what_fell_due_since_it_last_ran(processes):
    def runjobs():
        assert processes.manage("runjobs", settings=timed(cron="@yearly")).wait() == 0

    runjobs()
    assert not Node.objects.exists()
    Schedule.objects.update(next_at=0)
    runjobs()
    runjobs()
    assert len(occurrences()) == 1


def test_a_worker_does_not_start_with_a_wrong_schedule(processes):
    worker = processes.manage("runworker", settings=timed(cron="0 6 * *"))
    assert worker.wait() == 1
    assert "cron is '0 6 * *'" in worker.output()
