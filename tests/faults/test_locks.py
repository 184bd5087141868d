"""Workers and web processes that want the same rows."""

from django.db import transaction

from django_jobflow import batch, chain, db, dispatch_many, watch
from django_jobflow.engine.presence import Presence
from django_jobflow.models import Claim, Job, Node, Worker
from tests.app.jobs import noop, note, written
from tests.app.models import Entry
from tests.faults import jobs
from tests.faults.observing import meanwhile, only_on, outlast, rows, start_number
from tests.processes import wait_for
from tests.recount import check_counters
from tests.worker.jobs import held, marks, tick


def assert_quiet(*workers):
    for worker in workers:
        assert worker.stop() == 0
        assert len(worker.output().splitlines()) == 2, "More than 'is ready' and 'is stopping'"


def test_nothing_starts_before_the_commit_and_a_rollback_leaves_nothing(worker):
    worker("--processes", 2)
    with transaction.atomic():
        note("rolled back").dispatch()
        transaction.set_rollback(True)
    with transaction.atomic():
        order = Entry.objects.create(text="order")
        run = chain([jobs.reads(order), note("shipped")]).dispatch()
        outlast(0.5)
        assert run.refresh().tries == 0
    assert run.wait(30).children[0].result == "order"
    assert (written(), Node.objects.count()) == (["order", "shipped"], 3)


@only_on("sqlite")
def test_a_write_that_outlasts_the_lease_costs_no_worker_its_jobs(worker, tmp_path):
    workers = [worker() for _ in range(4)]
    bystander = held(tmp_path, "bystander").dispatch()
    start_number(1, tmp_path / "bystander")
    before = dispatch_many([tick(tmp_path / "ticks")] * 200)
    writer = jobs.holds_a_write(tmp_path).dispatch()
    start_number(1, tmp_path / "job")
    outlast(3)  # Also longer than the five seconds that SQLite waits for a lock.
    (tmp_path / "go").touch()
    after = [note("web").dispatch().id for _ in range(100)]
    assert {watch(id).wait(30).status for id in [*before, *after]} == {"succeeded"}
    outlast(1)
    assert (writer.wait(30).tries, bystander.wait(30).tries) == (1, 1)
    assert (len(marks(tmp_path / "ticks")), len(written())) == (200, 101)
    assert_quiet(*workers)


@only_on("sqlite")
def test_a_live_process_that_keeps_missing_the_write_lock_is_not_given_up(worker):
    live, same_pid_earlier = Presence(lease=0.1), Presence(lease=0.1, started_at=0)
    for presence in live, same_pid_earlier:
        db.transact(presence.beat)
    worker()
    wait_for(lambda: not Worker.objects.filter(pk=same_pid_earlier.id).exists())
    outlast(0.5)
    assert Worker.objects.filter(pk=live.id).exists()


@only_on("mysql")
def test_a_deadlock_repeats_the_bookkeeping_and_not_the_job(worker, tmp_path):
    started = worker(LEASE=20)
    run = batch([held(tmp_path)]).then(note("then")).dispatch()
    wait_for(lambda: run.refresh().status == "running")
    waiting = (
        "SELECT 1 FROM information_schema.PROCESSLIST WHERE db = DATABASE()"
        " AND id <> CONNECTION_ID() AND info LIKE %s"
    )
    with transaction.atomic():
        # InnoDB rolls back the side that has written less.
        Entry.objects.bulk_create(Entry(text="ballast") for _ in range(100))
        Node.objects.select_for_update().get(pk=run.id)
        (tmp_path / "go").touch()
        wait_for(lambda: rows(waiting, "%FROM django_jobflow_node%FOR UPDATE"))
        assert len(Claim.objects.select_for_update()) == 1  # The waiting worker had locked it.
    assert (run.wait(30).status, run.tries) == ("succeeded", 1)
    assert (len(marks(tmp_path / "job")), written().count("then")) == (1, 1)
    assert_quiet(started)


def test_dispatch_claim_finish_cancel_and_retry_at_once_keep_the_books(worker):
    started = worker("--processes", 3, LEASE=20)
    runs = []

    def customer():
        for turn in range(15):
            run = batch(chain([noop(), noop()]) for _ in range(10)).finally_(noop()).dispatch()
            runs.append(run)
            if turn % 2 and run.cancel().wait(60).status == "cancelled":
                run.retry()

    with meanwhile(customer), meanwhile(customer):
        customer()
    assert {run.wait(60).status for run in runs} == {"succeeded"}
    assert set(Job.objects.filter(role="step").values_list("tries", flat=True)) == {1}
    assert_quiet(started)
    check_counters(finished=True)


def test_many_processes_share_one_wide_batch_that_grows(worker):
    started = worker("--processes", 4, LEASE=20)
    members = (noop() if number % 2000 else jobs.adds(100) for number in range(10_000))
    run = batch(members).then(note("then")).dispatch().wait(120)
    assert (run.counts["succeeded"], run.tries, written()) == (10_500, 10_500, ["then"])
    assert_quiet(started)
    check_counters(finished=True)


@only_on("postgresql", "mysql")
def test_a_start_that_waits_for_its_run_holds_no_other_lock(worker, tmp_path):
    run = chain([tick(tmp_path / "job").using(rerun_if_lost=False)]).dispatch()
    with transaction.atomic():
        Node.objects.select_for_update().get(pk=run.id)
        worker()
        wait_for(Claim.objects.exists)
        assert not marks(tmp_path / "job")
    assert (run.wait(30).status, run.tries) == ("succeeded", 1)
