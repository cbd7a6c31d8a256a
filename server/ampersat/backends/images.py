"""Converts images to a format and size that every provider accepts, and estimates their tokens."""

import base64
import hashlib
import io
import math
import threading
import warnings
from typing import TYPE_CHECKING

from ampersat.backends.interface import Image, Model
from ampersat.errors import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

# Anthropic has the strictest limits: 2000 pixels a side in a request with many images, and 5 MB in base64.
MAX_SIDE = 2000
MAX_BYTES = 3_700_000
# Decoding takes four bytes of memory for each pixel.
MAX_PIXELS = 120_000_000

_SENT_UNCHANGED = {"PNG": "image/png", "JPEG": "image/jpeg"}
_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"RIFF", b"BM", b"II*\0", b"MM\0*")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")

# A draft's mentions are read again at each pause in typing, so the latest results are kept, by their bytes' digest.
_MAX_REMEMBERED = 24
_loaded: dict[bytes, Image | None] = {}
_loading = threading.Lock()


def load_image(data: bytes) -> Image | None:
    """Returns the image ready to send, or None if the bytes are not a complete image.

    An image with Exif data is encoded again, which turns it upright and drops the place where it was taken.
    """
    if not data.startswith(_SIGNATURES):
        return None
    digest = hashlib.sha256(data).digest()
    with _loading:
        _loaded[digest] = image = _loaded.pop(digest) if digest in _loaded else _decode(data)
        if len(_loaded) > _MAX_REMEMBERED:
            del _loaded[next(iter(_loaded))]
    return image


def _decode(data: bytes) -> Image | None:
    import PIL.Image

    too_large = UnreadableError(f"the image has over {MAX_PIXELS // 10**6} million pixels; crop it or scale it down")
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            picture.load()
            fits = max(picture.size) <= MAX_SIDE and len(data) <= MAX_BYTES
            plain = picture.mode in ("RGB", "RGBA", "L", "P") and not picture.getexif()
            if fits and plain and picture.format in _SENT_UNCHANGED:
                return Image(_SENT_UNCHANGED[picture.format], data, *picture.size)
            return _reencode(picture)
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        return None


def _reencode(original: "Picture") -> Image:
    """Scales an image down to fit. The result is a PNG, unless the original was a JPEG or the PNG is too large."""
    import PIL.Image
    import PIL.ImageOps

    picture = PIL.ImageOps.exif_transpose(original)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE), PIL.Image.Resampling.LANCZOS)
    picture.info = {}
    if original.format not in ("JPEG", "MPO"):
        picture.save(lossless := io.BytesIO(), "PNG")
        if lossless.tell() <= MAX_BYTES:
            return Image("image/png", lossless.getvalue(), *picture.size)
    flat = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    flat.convert("RGB").save(lossy := io.BytesIO(), "JPEG", quality=85)
    return Image("image/jpeg", lossy.getvalue(), *picture.size)


def image_tokens(model: Model, image: Image) -> int:
    """Estimates an image's size in the model's own tokens. Most models spend one token on each small square."""
    if "gemini" in model.name:
        return 258 * math.ceil(image.width / 768) * math.ceil(image.height / 768)
    side = 32 if model.exact else 28
    return min(math.ceil(image.width / side) * math.ceil(image.height / side), 4784)


def to_base64(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{to_base64(image)}"
