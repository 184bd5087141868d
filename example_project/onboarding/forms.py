from django import forms

from example_project.onboarding.models import Employee


class EmployeeForm(forms.ModelForm):
    class Meta:
        model = Employee
        fields = ["name", "email", "fail_once"]
        help_texts = {"fail_once": "The finished steps are then undone, and you can resume."}
