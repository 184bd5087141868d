from django.http import HttpResponse
from django.template import engines
from django.urls import include, path

PAGE = """{% load jobflow %}<!doctype html><html lang="en"><meta charset="utf-8"><title>Runs</title>
<link rel="icon" href="data:,">
<main>{% for run in runs %}{% jobflow_progress run %}{% endfor %}</main>"""
POLICY = "default-src 'none'; connect-src 'self'; img-src data:; script-src {0}; style-src {0}"


def show(request):
    context = {"runs": request.GET.getlist("run"), "csp_nonce": "n0nce"}
    html = engines["django"].from_string(PAGE).render(context, request)
    return HttpResponse(html, headers={"Content-Security-Policy": POLICY.format("'nonce-n0nce'")})


urlpatterns = [path("", show), path("any/prefix/", include("django_jobflow.urls"))]
