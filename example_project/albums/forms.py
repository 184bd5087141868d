from django import forms
from PIL import Image

from example_project.albums import images
from example_project.albums.models import Album

MAX_PHOTOS = 50
MAX_MEGABYTES = 25
MAX_MEGAPIXELS = 80


class PhotosInput(forms.FileInput):
    allow_multiple_selected = True


class PhotosField(forms.Field):
    widget = PhotosInput(attrs={"accept": "image/jpeg,image/png,image/webp,image/gif"})

    def validate(self, uploads):
        if len(uploads) > MAX_PHOTOS:
            raise forms.ValidationError(f"Choose at most {MAX_PHOTOS} photos, not {len(uploads)}.")
        if problems := [f"{file.name} {problem}." for file in uploads if (problem := _check(file))]:
            raise forms.ValidationError(problems)


def _check(upload):
    if upload.size > MAX_MEGABYTES * 1024 * 1024:
        return f"is larger than {MAX_MEGABYTES} MB"
    too_many_pixels = f"has more than {MAX_MEGAPIXELS} megapixels"
    try:
        return too_many_pixels if images.count_pixels(upload) > MAX_MEGAPIXELS * 10**6 else None
    except Image.DecompressionBombError:
        return too_many_pixels
    except OSError, ValueError:
        return "is not a JPEG, PNG, WebP or GIF image"


class AlbumForm(forms.ModelForm):
    photos = PhotosField(
        required=False,
        help_text=f"Up to {MAX_PHOTOS}, of {MAX_MEGABYTES} MB each. Choose none to get samples.",
    )

    class Meta:
        model = Album
        fields = ["title"]

    def save(self):
        album = super().save()
        for position, upload in enumerate(self.cleaned_data["photos"], 1):
            album.add_photo(position, upload.name, upload)
        return album
