from django.http import HttpResponse
from django.urls import include, path

from tests.app.jobs import note


def order(request):
    run = note(request.POST["text"]).dispatch(owner=request.user)
    if request.POST["text"] == "refused":
        raise ValueError("The view fails after its dispatch.")
    return HttpResponse(str(run.id))


urlpatterns = [path("order/", order), path("jobflow/", include("django_jobflow.urls"))]
