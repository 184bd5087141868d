import mimetypes

from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import cache_control

from example_project.albums.forms import AlbumForm
from example_project.albums.jobs import build_album
from example_project.albums.models import Album, Photo


def new(request):
    form = AlbumForm(
        request.POST or None, request.FILES or None, instance=Album(owner=request.user)
    )
    if not form.is_valid():
        return render(request, "albums/new.html", {"form": form})
    with transaction.atomic():
        album = form.save()
        link = request.build_absolute_uri(reverse("albums:download", args=[album.id]))
        build_album(album, link).dispatch(owner=request.user, id=album.id)
    return redirect(album)


def detail(request, id):
    album = get_object_or_404(Album, id=id, owner=request.user)
    return render(request, "albums/detail.html", {"album": album})


def download(request, id):
    album = get_object_or_404(Album, id=id, owner=request.user)
    response = _send(album.archive)
    name = slugify(album.title, allow_unicode=True) or "album"
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.zip")
    return response


@cache_control(private=True, max_age=3600)
def thumbnail(request, id, position):
    photo = get_object_or_404(Photo, album=id, position=position, album__owner=request.user)
    return _send(photo.thumbnail)


def _send(stored):
    if not stored:
        raise Http404("The file is not ready.")
    with stored.open() as file:
        return HttpResponse(file.read(), mimetypes.guess_type(stored.name)[0])
