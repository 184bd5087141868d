import pytest
from django.contrib.auth.models import Permission, User
from django.test import Client


@pytest.fixture
def ann(db):
    return User.objects.create_user("ann")


@pytest.fixture
def bob(db):
    return User.objects.create_user("bob")


@pytest.fixture
def staff(db):
    """Makes a member of staff who has the permissions for some actions."""

    def make(*actions):
        user = User.objects.create_user(f"staff-{'-'.join(actions)}", is_staff=True)
        names = [f"{action}_node" for action in actions]
        user.user_permissions.set(Permission.objects.filter(codename__in=names))
        return user

    return make


@pytest.fixture
def client_of(db):
    def make(user, **options):
        client = Client(**options)
        if user:
            client.force_login(user)
        return client

    return make
