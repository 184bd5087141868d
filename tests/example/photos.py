import io

from PIL import Image


def photo(format="JPEG", size=(1200, 600), mode="RGB", colour="red", **options):
    output = io.BytesIO()
    Image.new(mode, size, colour).save(output, format, **options)
    return output.getvalue()


def phone_photo():
    """Stored on its side as a two-picture MPO, with the orientation and the place in its EXIF."""
    exif = Image.Exif()
    exif[0x0112] = 6
    exif[0x8825] = {1: "N", 2: (52.0, 31.0, 0.0)}
    preview = Image.new("RGB", (40, 30))
    return photo("MPO", (4032, 3024), exif=exif, save_all=True, append_images=[preview])
