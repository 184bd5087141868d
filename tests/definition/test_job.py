import dataclasses
from types import SimpleNamespace
from typing import ClassVar

import pytest

from django_jobflow.definition.decorator import job
from django_jobflow.definition.job import Job
from django_jobflow.definition.options import Options
from django_jobflow.definition.registry import declared, lookup
from django_jobflow.errors import DefinitionError, UnknownJob
from tests.definition.carrier import stored


class Mail(Job, queue="mail", max_retries=2, backoff=[1, 5]):
    address: str
    copies: list[str] = dataclasses.field(default_factory=list)

    def handle(self):
        return self.address


def test_fields_are_the_arguments_as_in_a_dataclass():
    class Urgent(Mail, kw_only=True):
        reason: str

    assert Mail("a") == Mail(address="a", copies=[]) != Mail("b")
    assert Mail("a") != Urgent("a", reason="")
    assert repr(Mail("a")) == "Mail(address='a', copies=[])"
    with pytest.raises(TypeError):
        Urgent("a", [], "late")


def test_options_are_inherited_from_every_base_but_names_are_not():
    class Atomic(Job, atomic=True, name="atomic", aliases=["old"]):
        pass

    class Both(Atomic, Mail, max_retries=5):
        pass

    assert Both._type.options == Options(queue="mail", max_retries=5, backoff=(1, 5), atomic=True)
    assert Both._type.name == f"{__name__}.{Both.__qualname__}"
    assert Both._type.aliases == ()


@pytest.mark.parametrize(
    ("attribute", "option"),
    [
        ("max_retries", "max_retries"),
        ("MAX_RETRY", "max_retries"),
        ("queue", "queue"),
        ("name", "name"),
        ("retry_delay", "backoff"),
    ],
)
def test_an_option_in_the_class_body_is_refused_with_the_right_form(attribute, option):
    with pytest.raises(DefinitionError, match=rf"class Wrong\(Job, {option}=3\)"):
        type("Wrong", (Job,), {attribute: 3})


@pytest.mark.parametrize(("name", "annotation"), [("max_retries", int), ("timeout", ClassVar[int])])
def test_an_annotation_does_not_hide_a_misplaced_option(name, annotation):
    with pytest.raises(DefinitionError, match="class keywords"):
        type("Wrong", (Job,), {"__annotations__": {name: annotation}, name: 3})


def test_an_init_is_refused():
    with pytest.raises(DefinitionError, match="annotated fields"):
        type("Wrong", (Job,), {"__init__": lambda self: None})


@pytest.mark.parametrize("name", ["watcher", "try_index", "then", "handle", "_context"])
def test_a_reserved_field_name_is_refused(name):
    with pytest.raises(DefinitionError, match=f"field named '{name}'"):
        type("Wrong", (Job,), {"__annotations__": {name: int}})


def test_everyday_field_names_are_free():
    names = ["id", "name", "user", "message", "context", "queue", "priority", "timeout", "options"]
    body = {"__annotations__": dict.fromkeys(names, int), **dict.fromkeys(names, 1)}
    free = type("Free", (Job,), {**body, "handle": lambda self: None})
    assert stored(free(queue=2).on_queue("other")).queue == 2
    assert free._type.options == Options()


def test_a_job_with_no_handle_cannot_be_stored():
    class Idle(Job):
        pass

    with pytest.raises(DefinitionError, match="def handle"):
        stored(Idle())


def test_a_generator_is_refused_because_it_would_never_run():
    def lazy(self=None):
        yield

    with pytest.raises(DefinitionError, match="generator"):
        job(lazy)
    with pytest.raises(DefinitionError, match="generator"):
        type("Lazy", (Job,), {"handle": lazy})


def test_outside_a_run_a_job_is_on_its_first_try():
    mail = Mail("a")
    mail.checkpoint()
    assert (mail.try_index, mail.is_expired(), mail.retry_delay()) == (1, False, 1)
    assert mail.can_retry(ValueError())
    assert not mail.using(max_retries=0).can_retry(ValueError())
    assert mail.watcher is mail.watcher is not mail.using(weight=2).watcher


def test_in_a_run_a_job_follows_its_context_and_a_copy_does_not():
    saved = []
    mail = Mail("a")
    mail._context = SimpleNamespace(
        try_index=3,
        watcher=object(),
        options=Mail._type.options,
        expired=lambda: True,
        checkpoint=saved.append,
    )
    mail.checkpoint()
    assert saved == [mail]
    assert mail.watcher is mail._context.watcher
    assert (mail.can_retry(ValueError()), mail.retry_delay(), mail.is_expired()) == (False, 5, True)
    assert mail.delay_for(1).try_index == 1


def test_the_type_lists_the_hooks_that_a_class_or_its_bases_override():
    class Careful:
        def failed(self, error):
            pass

    class Hooked(Careful, Mail):
        def can_retry(self, error):
            return False

    assert Hooked._type.overrides == {"failed", "can_retry"}
    assert Mail._type.overrides == frozenset()


def test_a_function_becomes_a_job_of_its_parameters():
    @job(queue="sums")
    def add(a, /, b: int = 2, extra=[], *, max_retries: int = 3):  # noqa: B006
        return a + b + max_retries + sum(extra)

    assert stored(add(1, max_retries=10)).handle() == 13
    assert add(1).extra is not add(1).extra
    assert add._type.options == Options(queue="sums")
    assert lookup(f"{__name__}.{add.__qualname__}").cls is add
    assert not add._type.is_async


async def test_an_async_function_becomes_an_async_job():
    @job
    async def double(number: int) -> int:
        return number * 2

    assert double._type.is_async
    assert await double(2).handle() == 4


def test_variable_arguments_are_refused():
    def spread(*numbers):
        pass

    with pytest.raises(DefinitionError, match=r"takes \*numbers"):
        job(spread)


@pytest.mark.parametrize("wrong", [lambda: None, "mail", Mail])
def test_the_decorator_goes_only_on_a_named_function(wrong):
    with pytest.raises(DefinitionError, match="named function"):
        job(wrong)


def test_a_job_is_found_by_its_name_and_aliases_and_listed_once():
    class Renamed(Mail, name="new", aliases="old"):
        pass

    assert lookup("new") is lookup("old") is Renamed._type
    assert declared().count(Renamed._type) == 1


def test_a_name_that_is_importable_but_not_declared_is_unknown():
    with pytest.raises(UnknownJob, match=r"aliases=\['os.getcwd'\]"):
        lookup("os.getcwd")


def test_two_classes_cannot_share_a_name():
    with pytest.raises(DefinitionError, match="both claim"):
        type("Other", (Job,), {}, name="other", aliases=[Mail._type.name])
    with pytest.raises(UnknownJob):
        lookup("other")


def test_a_redefinition_replaces_the_class_and_its_aliases():
    type("Again", (Job,), {}, name="again", aliases=["gone"])
    second = type("Again", (Job,), {}, name="again")
    assert lookup("again").cls is second
    with pytest.raises(UnknownJob):
        lookup("gone")


@pytest.mark.parametrize("name", ["", "x" * 201, "a\0b", 5])
def test_a_name_that_cannot_be_stored_is_refused(name):
    with pytest.raises(DefinitionError, match="1 to 200"):
        type("Wrong", (Job,), {}, name=name)
