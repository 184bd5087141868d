import io
import time
import zipfile

from django.conf import settings
from django.core.files import File
from django.core.mail import send_mail

from django_jobflow import Batch, Fail, Job, batch, chain, job
from example_project.albums import images
from example_project.albums.models import Album, Photo

SAMPLES = 12


def build_album(album: Album, link: str):
    steps = [Inspect(album), Archive(album), mail_link(album, link)]
    if not album.photos.exists():
        steps.insert(0, DrawSamples(album))
    return chain(steps, name="Photo album")


class DrawSamples(Job):
    album: Album

    def handle(self) -> None:
        drawn = self.album.photos.count()  # by an earlier try
        numbers = range(drawn + 1, SAMPLES + 1)
        for number in self.watcher.track(numbers, message="Drawing samples", start=drawn):
            self.album.add_photo(number, f"sample-{number}.jpg", images.sample(number))


class Inspect(Job, timeout=300):
    """Returns a batch, so the chain goes on only when every thumbnail is made."""

    album: Album

    def handle(self) -> Batch:
        intact = []
        for photo in self.watcher.track(self.album.photos.all(), message="Inspecting the photos"):
            with photo.original.open() as file:
                photo.damaged = not images.is_intact(file)
            photo.save(update_fields=["damaged"])
            if not photo.damaged:
                intact.append(photo)
        if not intact:
            raise Fail("Every photo is damaged.")
        return batch([MakeThumbnail(photo) for photo in intact], name="Thumbnails")


class MakeThumbnail(Job, timeout=60):
    photo: Photo

    def handle(self) -> None:
        self.watcher.notify(f"Resizing {self.photo.name}")
        time.sleep(settings.STEP_PAUSE)
        with self.photo.original.open() as file:
            self.photo.thumbnail.save("thumbnail.jpg", images.thumbnail(file))


class Archive(Job):
    album: Album

    def handle(self) -> None:
        output = io.BytesIO()
        photos = self.album.photos.filter(damaged=False)
        with zipfile.ZipFile(output, "w") as archive:
            for photo in self.watcher.track(photos, message="Packing the zip"):
                with photo.thumbnail.open() as file:
                    archive.writestr(photo.name_in_archive, file.read())
        self.album.archive.save("thumbnails.zip", File(output))


@job(max_retries=3, backoff=30)
def mail_link(album: Album, link: str) -> dict[str, str]:
    send_mail("Your album is ready", f"{album.title}\n{link}", None, [album.owner.email])
    # The last step's result is the chain's, and the progress bar shows this one as a button.
    return {"url": link, "label": "Download the zip", "message": "Your album is ready."}
