"""REST framework reads its defaults on import, so each project here is a process of its own."""

import json

from django.conf import settings

from tests.app.jobs import noop

DEFAULTS = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tests.watching.project.strict.ByName"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.BrowsableAPIRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_FILTER_BACKENDS": ["rest_framework.filters.OrderingFilter"],
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.URLPathVersioning",
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
    "ALLOWED_VERSIONS": ["v1"],
    "EXCEPTION_HANDLER": "builtins.print",
    "UNAUTHENTICATED_USER": None,
    "PAGE_SIZE": 1,
}


def test_only_the_projects_authentication_applies(processes, ann):
    run, _ = noop().dispatch(owner=ann), noop().dispatch(owner=ann)
    middleware = [*settings.MIDDLEWARE, "django.contrib.auth.middleware.LoginRequiredMiddleware"]
    project = {"REST_FRAMEWORK": DEFAULTS, "MIDDLEWARE": middleware}
    script = processes.python("-m", "tests.watching.project.strict", run.id, settings=project)
    assert script.wait() == 0
    statuses, bodies = zip(*json.loads(script.output().splitlines()[-1]), strict=True)
    assert statuses == (200, 200, 200, 404, 401)
    assert len(bodies[0]["results"]) == 2
    assert [bodies[2]["status"], bodies[3]["error"]] == ["cancelled", "not_found"]


def test_drf_spectacular_describes_the_api_without_warnings(processes, tmp_path):
    project = {
        "INSTALLED_APPS": [*settings.INSTALLED_APPS, "drf_spectacular"],
        "REST_FRAMEWORK": {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"},
    }
    options = ["--validate", "--fail-on-warn", "--format", "openapi-json"]
    command = processes.manage("spectacular", *options, settings=project)
    assert command.wait() == 0
    paths = json.loads(command.output())["paths"]
    assert len(paths) == 5
    cancel, listing = paths["/jobflow/runs/{id}/cancel/"]["post"], paths["/jobflow/runs/"]["get"]
    assert "requestBody" not in cancel
    assert list(cancel["responses"]) == ["200", "202", "403", "404", "409"]
    assert [p["name"] for p in listing["parameters"]] == ["cursor", "page_size", "status", "type"]
    assert "Paginated" in json.dumps(listing["responses"]["200"])


def test_setting_up_django_imports_no_web_library(processes):
    code = (
        "import sys, django; django.setup(); import django_jobflow.templatetags.jobflow;"
        "print(sys.modules.keys() & {'rest_framework', 'channels', 'channels_redis', 'redis'})"
    )
    layers = {"default": {"BACKEND": "channels_redis.core.RedisChannelLayer"}}
    script = processes.python("-c", code, settings={"CHANNEL_LAYERS": layers})
    assert (script.wait(), script.output()) == (0, "set()\n")
