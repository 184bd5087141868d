import logging
from contextlib import contextmanager

import pytest
from django.utils import translation

from django_jobflow import EncodingError, Job, Middleware, batch, chain, job
from django_jobflow.models import Node
from tests.app.jobs import boom, note, write, written
from tests.features.jobs import SETTINGS, tenant, whose

TENANCY = "tests.features.jobs.Tenancy"
pytestmark = pytest.mark.usefixtures("db")


class Outer(Middleware):
    @contextmanager
    def wrap(self, captured):
        write(f"{type(self).__name__} in")
        try:
            yield
        except ValueError as error:
            write(f"{type(self).__name__} saw {error}")
            raise


class Inner(Outer):
    pass


class Refusing(Middleware):
    def wrap(self, captured):
        raise PermissionError("closed")


class Swallowing(Middleware):
    @contextmanager
    def wrap(self, captured):
        try:
            yield
        except ValueError:
            write("swallowed")


class Everywhere(Job):
    def handle(self):
        write(f"handle {tenant.get()}")
        return chain([boom()])

    def compensate(self, result):
        write(f"compensate {tenant.get()}")

    def failed(self, error):
        write(f"failed {tenant.get()}")


@job
async def language() -> str:
    return translation.get_language()


@job
def delegate():
    return whose()


@pytest.fixture
def use(settings):
    def set_middleware(*names):
        settings.JOBFLOW = {"MIDDLEWARE": [n if "." in n else f"{__name__}.{n}" for n in names]}

    return set_middleware


@contextmanager
def serving(name):
    token = tenant.set(name)
    try:
        yield
    finally:
        tenant.reset(token)


def test_the_first_middleware_is_the_outermost(use, drain):
    use("Outer", "Inner")
    boom().dispatch()
    drain()
    assert written() == ["Outer in", "Inner in", "boom", "Inner saw boom", "Outer saw boom"]


def test_context_reaches_steps_returned_work_and_hooks(use, drain):
    use(TENANCY)
    with serving("acme"):
        steps = batch([whose(), delegate()]).dispatch()
        chain([Everywhere()]).undo_on_failure().dispatch()
    nobody = whose().dispatch()
    drain()
    assert (steps.refresh().result, nobody.refresh().result) == (["acme", "acme"], None)
    assert {"handle acme", "compensate acme", "failed acme"} <= set(written())


def test_a_job_runs_in_the_language_of_its_dispatch(use, drain):
    use("django_jobflow.LanguageMiddleware")
    with translation.override("de"):
        run = language().dispatch()
    drain()
    assert (run.refresh().result, translation.get_language()) == ("de", "en-us")


def test_context_that_is_not_json_is_refused_at_dispatch(use):
    use(TENANCY)
    with serving(object()), pytest.raises(EncodingError, match=r"Tenancy\.capture"):
        whose().dispatch()
    assert not Node.objects.exists()


def test_middleware_that_raises_fails_the_try(use, drain):
    use("Refusing")
    run = note("a").dispatch()
    drain()
    assert (run.refresh().error.type, written()) == ("PermissionError", [])


def test_middleware_cannot_hide_a_failure(use, drain):
    use("Swallowing")
    run = boom().dispatch()
    drain()
    assert (run.refresh().status, run.error.message) == ("failed", "boom")
    assert written() == ["boom", "swallowed"]


def test_log_records_carry_the_running_job(drain, caplog):
    runs = [whose().dispatch(), boom().dispatch()]
    drain()
    logging.getLogger("shop").warning("No job is running")
    labels = [(record.jobflow_id, record.jobflow_type) for record in caplog.records]
    assert labels == [*((str(run.id), run.name) for run in runs), ("", "")]


def test_a_worker_restores_context_and_labels_its_log(processes, use):
    use(TENANCY)
    logs = {
        "version": 1,
        "formatters": {"job": {"format": "[%(jobflow_type)s %(jobflow_id)s] %(message)s"}},
        "handlers": {"out": {"class": "logging.StreamHandler", "formatter": "job"}},
        "root": {"handlers": ["out"]},
    }
    with serving("acme"):
        run = whose().dispatch()
    nobody = whose().dispatch()
    settings = {**SETTINGS, "LOGGING": logs, "JOBFLOW": {"MIDDLEWARE": [TENANCY]}}
    worker = processes.worker(settings=settings)
    assert (run.wait(60).result, nobody.wait(60).result) == ("acme", None)
    worker.wait_for_output(f"[{run.name} {run.id}] Looking up the tenant")


class Loaded(Job):
    def deserialize(self, data):
        write(f"loaded for {tenant.get()}")

    def handle(self):
        pass


def test_arguments_are_loaded_inside_the_middleware(settings, drain):
    settings.JOBFLOW = {"MIDDLEWARE": [TENANCY]}
    token = tenant.set("acme")
    Loaded().dispatch()
    tenant.reset(token)
    drain()
    assert written() == ["loaded for acme"]
