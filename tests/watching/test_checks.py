import asyncio

import pytest
import redis
from channels.layers import channel_layers
from django.core import checks

PUBLISHERS = "django_jobflow.watching.publishers"


def complaints():
    return [(message.id, message.hint) for message in checks.run_checks(tags=["jobflow"])]


def test_right_settings_get_no_complaint(settings):
    assert complaints() == []
    cached = {"BACKEND": f"{PUBLISHERS}.CachePublisher", "OPTIONS": {"timeout": 60}}
    settings.JOBFLOW = {"PUBLISHERS": [cached]}
    assert complaints() == []


@pytest.mark.parametrize(
    ("entry", "fix"),
    [
        ("cache", f"{PUBLISHERS}.CachePublisher"),
        ("pathlib.Path", "subclass"),
        (f"{PUBLISHERS}.Publisher", "publish(self, changes)"),
        ({"backend": "x"}, '"BACKEND"'),
        ({"BACKEND": f"{PUBLISHERS}.CachePublisher", "OPTIONS": {"alias": "x"}}, "CACHES"),
        ({"BACKEND": f"{PUBLISHERS}.CachePublisher", "OPTIONS": {"ttl": 1}}, "ttl"),
        ("django_jobflow.watching.layer.ChannelsPublisher", "CHANNEL_LAYERS"),
    ],
)
def test_a_bad_publisher_is_an_error_with_its_fix(settings, entry, fix):
    settings.JOBFLOW = {"PUBLISHERS": [entry]}
    [(code, hint)] = complaints()
    assert code == "jobflow.E021"
    assert fix in hint


@pytest.mark.parametrize("path", ["nowhere.Policy", "pathlib.Path", "os.sep"])
def test_a_bad_policy_is_an_error_with_its_fix(settings, path):
    settings.JOBFLOW = {"ACCESS_POLICY": path}
    [(code, hint)] = complaints()
    assert code == "jobflow.E020"
    assert "subclass of django_jobflow.watching.access.AccessPolicy" in hint


def test_a_setting_of_the_wrong_type_is_reported_once(settings):
    settings.JOBFLOW = {"PUBLISHERS": "cache"}
    assert [code for code, _ in complaints()] == ["jobflow.E001"]


def test_the_redis_warning_is_given_exactly_when_an_idle_read_breaks(settings, redis_layer):
    url = redis_layer["default"]["CONFIG"]["hosts"][0]["address"]
    hosts = [url, f"{url}?socket_timeout=15"]
    hosts += [{"address": url, "socket_timeout": seconds} for seconds in (3, 15, None)]
    warned, layers = [], []
    for host in hosts:
        settings.CHANNEL_LAYERS = {
            "default": redis_layer["default"] | {"CONFIG": {"hosts": [host]}}
        }
        warned.append([code for code, _ in complaints()] == ["jobflow.W020"])
        layers.append(channel_layers.make_backend("default"))

    async def idle():
        reads = [asyncio.wait_for(one.receive(await one.new_channel()), 6.5) for one in layers]
        return await asyncio.gather(*reads, return_exceptions=True)

    assert [isinstance(error, redis.TimeoutError) for error in asyncio.run(idle())] == warned
    assert warned[1:] == [False, True, False, False]
