from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from example_project.dashboard import views

urlpatterns = [
    path("", views.home, name="home"),
    path("jobs/", views.my_jobs, name="my-jobs"),
    path("albums/", include("example_project.albums.urls")),
    path("onboarding/", include("example_project.onboarding.urls")),
    path("jobflow/", include("django_jobflow.urls")),
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
]
