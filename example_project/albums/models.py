from pathlib import PurePath

from django.db import models
from django.urls import reverse
from django.utils.text import slugify

from example_project.dashboard.models import Order


def album_path(album, name):
    return f"{album.id}/{name}"


def photo_path(photo, name):
    return f"{photo.album_id}/{photo.position}/{name}"


class Album(Order):
    title = models.CharField(max_length=100)
    archive = models.FileField(upload_to=album_path)

    def __str__(self):
        return self.title

    def get_absolute_url(self):
        return reverse("albums:detail", args=[self.id])

    def add_photo(self, position, name, content):
        """The uploaded name is only ever a label, never part of a path."""
        photo = Photo(album=self, position=position, name=name)
        photo.original.save("original", content)


class Photo(models.Model):
    album = models.ForeignKey(Album, models.CASCADE, related_name="photos")
    position = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=255)
    original = models.FileField(upload_to=photo_path)
    thumbnail = models.FileField(upload_to=photo_path)
    damaged = models.BooleanField(default=False)

    class Meta:
        ordering = ["position"]

    def __str__(self):
        return self.name

    @property
    def name_in_archive(self):
        stem = slugify(PurePath(self.name).stem, allow_unicode=True)[:50] or "photo"
        return f"{self.position:02}-{stem}.jpg"
