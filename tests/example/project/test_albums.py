import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from django_jobflow.models import Node
from django_jobflow.testing import run_jobs
from example_project.albums.models import Album
from tests.example.photos import phone_photo, photo


def upload(client, *files, title="Holiday"):
    photos = [SimpleUploadedFile(name, content) for name, content in files]
    return client.post("/albums/", {"title": title, "photos": photos})


def thumbnails(client, *files):
    page = upload(client, *files).url
    run_jobs()
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{page}download/").content))
    return {name: Image.open(archive.open(name)) for name in archive.namelist()}


def test_photos_become_a_zip_whose_link_is_mailed(client, mailoutbox):
    files = [(f"a.{format}", photo(format)) for format in ("JPEG", "PNG", "WEBP", "GIF")]
    made = thumbnails(client, *files)
    assert [(image.format, image.size) for image in made.values()] == [("JPEG", (480, 240))] * 4
    [mail] = mailoutbox
    assert mail.to == ["owner@example.com"]
    response = client.get(mail.body.split()[-1])
    assert response["Content-Disposition"] == 'attachment; filename="holiday.zip"'


def test_samples_are_drawn_when_nothing_is_uploaded(client):
    assert len({image.tobytes() for image in thumbnails(client).values()}) == 12


def test_a_phone_photo_comes_out_upright_and_without_its_location(client):
    [image] = thumbnails(client, ("IMG_0001.JPG", phone_photo())).values()
    assert image.size == (360, 480)
    assert not image.getexif()


@pytest.mark.parametrize(
    ("options", "grey"),
    [
        ({"format": "PNG", "mode": "RGBA", "colour": (0, 0, 0, 0)}, 255),
        ({"format": "PNG", "mode": "I;16", "colour": 0x8000}, 128),
        ({"format": "JPEG", "mode": "CMYK", "colour": (0, 0, 0, 255)}, 0),
    ],
)
def test_unusual_colour_modes_keep_their_look(client, options, grey):
    [image] = thumbnails(client, ("a", photo(**options))).values()
    assert image.getpixel((0, 0)) == pytest.approx((grey,) * 3, abs=2)


def test_odd_and_duplicate_names_each_get_a_plain_entry(client):
    names = ["a.jpg", "a.jpg", "../../up.jpg", "Été 東京.jpeg", "🎉", "x" * 300, "<b>.jpg"]
    assert list(thumbnails(client, *[(name, photo()) for name in names])) == [
        "01-a.jpg",
        "02-a.jpg",
        "03-up.jpg",
        "04-été-東京.jpg",
        "05-photo.jpg",
        f"06-{'x' * 50}.jpg",
        "07-b.jpg",
    ]
    assert "&lt;b&gt;.jpg" in client.get(Album.objects.get().get_absolute_url()).text


def test_a_damaged_photo_is_named_and_left_out(client):
    made = thumbnails(client, ("cut.jpg", photo()[:2000]), ("whole.jpg", photo()))
    assert list(made) == ["02-whole.jpg"]
    assert "Damaged" in client.get(Album.objects.get().get_absolute_url()).text


def test_an_album_of_only_damaged_photos_fails_and_says_why(client, mailoutbox):
    page = upload(client, ("cut.jpg", photo()[:2000])).url
    run_jobs()
    assert "Every photo is damaged." in client.get(page).text
    assert client.get(f"{page}download/").status_code == 404
    assert not mailoutbox


@pytest.mark.parametrize(
    ("content", "count", "message"),
    [
        (lambda: b"Dear diary", 1, "bad.jpg is not a JPEG, PNG, WebP or GIF image."),
        (lambda: b"", 1, "bad.jpg is not a JPEG"),
        (lambda: photo("TIFF"), 1, "bad.jpg is not a JPEG"),
        (lambda: photo() + bytes(25 * 2**20), 1, "bad.jpg is larger than 25 MB."),
        (lambda: photo("PNG", (9000, 9000), "1", 0), 1, "bad.jpg has more than 80 megapixels."),
        (lambda: photo("PNG", (14000, 14000), "1", 0), 1, "bad.jpg has more than 80 megapixels."),
        (photo, 50, "Choose at most 50 photos, not 51."),
        (photo, 150, "too many files"),
    ],
)
def test_a_bad_upload_is_explained_and_stores_nothing(client, media, content, count, message):
    response = upload(client, ("good.jpg", photo()), *[("bad.jpg", content())] * count)
    assert message in response.text
    assert not Album.objects.exists()
    assert not Node.objects.exists()
    assert not media.exists()


def test_a_cancelled_album_is_never_built(client, mailoutbox):
    page = upload(client, ("a.jpg", photo())).url
    client.post(f"/jobflow/runs/{Album.objects.get().id}/cancel/")
    run_jobs()
    assert Album.objects.get().run.status == "cancelled"
    assert client.get(f"{page}download/").status_code == 404
    assert not mailoutbox


def test_only_the_owner_sees_an_album(client, django_user_model):
    page = upload(client, ("a.jpg", photo())).url
    run_jobs()
    paths = [page, f"{page}download/", f"{page}1.jpg"]
    assert [client.get(path).status_code for path in paths] == [200] * 3
    assert "Holiday" in client.get("/jobs/").text

    client.force_login(django_user_model.objects.create_user("other"))
    assert [client.get(path).status_code for path in paths] == [404] * 3
    assert "Holiday" not in client.get("/jobs/").text

    client.logout()
    for path in [*paths, "/", "/jobs/", "/albums/", "/onboarding/"]:
        assert client.get(path).url.startswith("/login/")


def test_an_album_outlives_its_run(client):
    page = upload(client, ("a.jpg", photo())).url
    run_jobs()
    Album.objects.get().run.forget()
    assert "Download the zip" in client.get(page).text
    assert "Holiday" in client.get("/jobs/").text
