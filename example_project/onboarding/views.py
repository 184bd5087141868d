from django.contrib import messages
from django.db import transaction
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from django_jobflow import InvalidAction, RunNotFound, watch
from example_project.onboarding.forms import EmployeeForm
from example_project.onboarding.jobs import onboard
from example_project.onboarding.models import Employee


def new(request):
    form = EmployeeForm(request.POST or None, instance=Employee(owner=request.user))
    if not form.is_valid():
        return render(request, "onboarding/new.html", {"form": form})
    with transaction.atomic():  # The employee and the pipeline are stored together, or neither is.
        employee = form.save()
        onboard(employee).dispatch(owner=request.user, id=employee.id)
    return redirect(employee)


def detail(request, id):
    employee = get_object_or_404(Employee, id=id, owner=request.user)
    context = {"employee": employee, "run": employee.run}
    if employee.run:
        context["undone"] = employee.run.undone
    return render(request, "onboarding/detail.html", context)


@require_POST
def resume(request, id):
    employee = get_object_or_404(Employee, id=id, owner=request.user)
    try:
        watch(employee.id).retry()
    except (InvalidAction, RunNotFound) as error:
        messages.error(request, str(error))
    return redirect(employee)
