from django.shortcuts import render

from example_project.albums.models import Album
from example_project.onboarding.models import Employee

SHOWN = 20


def home(request):
    return render(request, "dashboard/home.html")


def my_jobs(request):
    orders = [
        *Album.objects.filter(owner=request.user)[:SHOWN],
        *Employee.objects.filter(owner=request.user)[:SHOWN],
    ]
    orders.sort(key=lambda order: order.created_at, reverse=True)
    return render(request, "dashboard/my_jobs.html", {"orders": orders[:SHOWN]})
