from django.urls import path

from example_project.albums import views

app_name = "albums"
urlpatterns = [
    path("", views.new, name="new"),
    path("<uuid:id>/", views.detail, name="detail"),
    path("<uuid:id>/download/", views.download, name="download"),
    path("<uuid:id>/<int:position>.jpg", views.thumbnail, name="thumbnail"),
]
