import io
import random

import PIL.Image
import pytest

from ampersat.backends import images
from ampersat.backends.images import MAX_BYTES, MAX_SIDE, image_tokens, load_image
from ampersat.errors import UnreadableError
from tests.support.wire import model_for


def saved(picture, kind="PNG", **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def opened(image):
    picture = PIL.Image.open(io.BytesIO(image.data))
    assert (picture.size, picture.get_format_mimetype()) == ((image.width, image.height), image.media_type)
    return picture


def test_a_small_screenshot_goes_as_it_is():
    data = saved(PIL.Image.new("RGB", (280, 56)))
    assert load_image(data).data == data
    assert image_tokens(model_for("anthropic/claude-opus-5"), load_image(data)) == 20


@pytest.mark.parametrize(
    "kind, mode", [("GIF", "P"), ("WEBP", "RGBA"), ("BMP", "1"), ("JPEG", "CMYK"), ("TIFF", "I;16")]
)
def test_other_kinds_become_one_that_every_provider_takes(kind, mode):
    picture = opened(load_image(saved(PIL.Image.new(mode, (30, 20)), kind)))
    assert picture.format in ("PNG", "JPEG") and picture.mode in ("RGB", "RGBA") and picture.size == (30, 20)


@pytest.mark.parametrize("size, scaled", [((4000, 1000), (MAX_SIDE, 500)), ((1, 9000), (1, MAX_SIDE))])
def test_a_large_image_is_scaled_in_proportion(size, scaled):
    assert opened(load_image(saved(PIL.Image.new("L", size)))).size == scaled


def test_a_heavy_image_is_made_light_enough():
    noise = PIL.Image.frombytes("RGB", (2000, 2000), random.Random(1).randbytes(12_000_000))
    assert len(load_image(saved(noise, "BMP")).data) <= MAX_BYTES


def test_a_photo_is_turned_upright_and_loses_its_exif_data():
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "taken at home"
    image = load_image(saved(PIL.Image.new("RGB", (40, 20)), "JPEG", exif=exif))
    assert opened(image).size == (20, 40) and b"at home" not in image.data


def test_what_is_no_whole_image_is_none():
    whole = saved(PIL.Image.effect_noise((64, 64), 50))
    for data in (b"", b"BMW notes\n" * 9, b"RIFF\0\0\0\0WAVE", b"<svg/>", whole[: len(whole) // 2]):
        assert load_image(data) is None


def test_an_image_too_large_to_decode_says_so(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(UnreadableError, match="scale it down"):
        load_image(saved(PIL.Image.new("L", (11, 10))))


def test_the_same_bytes_are_decoded_once_and_other_bytes_afresh(monkeypatch):
    red, same, blue = (saved(PIL.Image.new("RGB", (31, 17), colour), "BMP") for colour in ("red", "red", "blue"))
    decoded = []
    monkeypatch.setattr(PIL.Image, "open", lambda *a, real=PIL.Image.open, **k: decoded.append(a) or real(*a, **k))
    assert load_image(red) == load_image(same) != load_image(blue)
    assert len(decoded) == 2
