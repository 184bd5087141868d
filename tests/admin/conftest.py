import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client

from tests.admin.visitor import Visitor
from tests.browser import browser, page  # noqa: F401


@pytest.fixture
def root(admin_client):
    return Visitor(admin_client)


@pytest.fixture
def staff(db):
    """Signs in a member of staff who has just these permissions."""

    def sign_in(*codenames):
        user = User.objects.create_user(f"staff-{User.objects.count()}", is_staff=True)
        granted = Permission.objects.filter(
            content_type__app_label="django_jobflow", codename__in=codenames
        )
        assert len(granted) == len(codenames)
        user.user_permissions.set(granted)
        client = Client()
        client.force_login(user)
        return Visitor(client)

    return sign_in
