import pytest


@pytest.fixture(autouse=True)
def media(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    return settings.MEDIA_ROOT


@pytest.fixture(autouse=True)
def user(client, django_user_model):
    user = django_user_model.objects.create_user("owner", "owner@example.com")
    client.force_login(user)
    return user
