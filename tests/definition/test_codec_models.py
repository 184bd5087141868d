from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import uuid4

import pytest
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.models import Session
from django.db import connection, models
from django.test.utils import isolate_apps
from django.utils import timezone
from django.utils.functional import SimpleLazyObject

from django_jobflow.errors import EncodingError, MissingObject
from tests.app.models import Entry
from tests.definition.carrier import carried, carrier

pytestmark = pytest.mark.django_db


@dataclass
class Pair:
    left: Entry
    right: Entry | str | None


def test_an_instance_is_stored_with_no_query_and_loaded_fresh(django_assert_num_queries):
    job = carrier(Entry)(Entry.objects.create(text="old"))
    with django_assert_num_queries(0):
        text = job._type.encode(job)
    Entry.objects.update(text="new")
    assert job._type.decode(text).cargo.text == "new"


def test_instances_of_one_model_load_in_one_query(django_assert_num_queries):
    a, b, c = (Entry.objects.create() for _ in range(3))
    value = {c: [Pair(a, b), Pair(b, "text"), Pair(a, None)]}
    with django_assert_num_queries(1):
        assert carried(dict[Entry, list[Pair]], value) == value


def test_a_deleted_instance_is_named():
    entry = Entry.objects.create()
    Entry.objects.all().delete()
    with pytest.raises(MissingObject, match=f"app.Entry with the key {entry.pk} "):
        carried(list[Entry], [entry])


@pytest.mark.parametrize("entry", [Entry(), Entry(pk=1)])
def test_an_unsaved_instance_is_refused(entry):
    with pytest.raises(EncodingError, match="Save it first"):
        carried(Entry, entry)


@pytest.mark.parametrize("annotation", [Any, int, User])
def test_an_instance_needs_its_own_annotation(annotation):
    with pytest.raises(EncodingError, match="got Entry"):
        carried(annotation, Entry.objects.create())


@pytest.mark.parametrize("annotation", [User, User | Entry, AbstractBaseUser, models.Model])
def test_the_user_of_a_request_comes_back_as_a_user(annotation):
    user = User.objects.create(username="ada")
    back = carried(annotation, SimpleLazyObject(lambda: user))
    assert (type(back), back) == (User, user)


def test_an_anonymous_user_is_refused():
    with pytest.raises(EncodingError, match="got AnonymousUser"):
        carried(User | None, SimpleLazyObject(AnonymousUser))


def test_a_text_key_comes_back():
    session = Session.objects.create(pk="007", expire_date=timezone.now())
    assert carried(Session, session) == session


class ReadsFromNowhere:
    def db_for_read(self, model, **hints):
        return "replica"


def test_instances_are_not_read_from_a_replica(settings):
    entry = Entry.objects.create()
    settings.DATABASE_ROUTERS = [ReadsFromNowhere()]
    assert carried(Entry, entry) == entry


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("composite", [False, True])
@isolate_apps("tests.app")
def test_other_keys_come_back_even_if_the_default_manager_hides_the_row(composite):
    class Nothing(models.Manager):
        def get_queryset(self):
            return super().get_queryset().none()

    class Ticket(models.Model):  # noqa: DJ008
        code = models.UUIDField(default=uuid4, primary_key=not composite)
        day = models.DateField(default=date(2030, 1, 2))
        if composite:
            pk = models.CompositePrimaryKey("code", "day")
        objects = Nothing()

        class Meta:
            app_label = "app"

    with connection.schema_editor() as editor:
        editor.create_model(Ticket)
    try:
        tickets = [Ticket.objects.create(), Ticket.objects.create()]
        assert carried(list[Ticket], tickets) == tickets
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(Ticket)
