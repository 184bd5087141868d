from django.urls import path

from example_project.onboarding import views

app_name = "onboarding"
urlpatterns = [
    path("", views.new, name="new"),
    path("<uuid:id>/", views.detail, name="detail"),
    path("<uuid:id>/resume/", views.resume, name="resume"),
]
