"""The Pillow work, which knows nothing of jobs."""

import io

from django.core.files.base import ContentFile
from PIL import Image, ImageColor, ImageOps

FORMATS = ["JPEG", "PNG", "WEBP", "GIF"]
THUMBNAIL_SIZE = (480, 480)


def count_pixels(file) -> int:
    """Reads only the header."""
    with Image.open(file, formats=FORMATS) as image:
        return image.width * image.height


def is_intact(file) -> bool:
    try:
        _decode(file)
    except OSError, SyntaxError, ValueError:  # Which one depends on the format.
        return False
    return True


def thumbnail(file) -> ContentFile:
    """Upright, on white, and without the original's metadata, such as where it was taken."""
    image = _decode(file)
    image.thumbnail(THUMBNAIL_SIZE)
    return _jpeg(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))


def sample(number: int) -> ContentFile:
    """A view of the Mandelbrot set, closer and in another colour for each number."""
    x, y, span = -0.7436, 0.1318, 1.2 * 0.62**number
    extent = (x - span * 4 / 3, y - span, x + span * 4 / 3, y + span)
    shades = ImageOps.autocontrast(Image.effect_mandelbrot((800, 600), extent, 40 + 25 * number))
    colour = ImageColor.getrgb(f"hsl({(200 + number * 30) % 360}, 75%, 55%)")
    return _jpeg(ImageOps.colorize(shades, "#10132b", "white", colour, midpoint=50))


def _decode(file) -> Image.Image:
    with Image.open(file, formats=FORMATS) as original:
        original.draft("RGB", THUMBNAIL_SIZE)
        image = ImageOps.exif_transpose(original)
    if image.mode == "I;16":  # convert() would clip these values, not scale them.
        image = image.point(lambda value: value / 256)
    return image.convert("RGBA")


def _jpeg(image: Image.Image) -> ContentFile:
    output = io.BytesIO()
    image.convert("RGB").save(output, "JPEG", quality=85)
    return ContentFile(output.getvalue())
