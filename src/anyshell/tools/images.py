"""Images in a form and size that every model provider accepts."""

from __future__ import annotations

from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from .schema import ToolError

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MOST_IMAGES = 10
"""In one reply. Providers limit the images of a whole conversation."""
_SIGNATURES = (
    *(b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"),
    *(b"II*\0", b"MM\0*"),
)

_LONGEST_SIDE = 1568
_MOST_BYTES = 3 << 20  # providers take 5 MB of base64
_MOST_PIXELS = 80_000_000
_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")
_ORIENTATION = 0x0112


class Image(NamedTuple):
    """A picture for the model to look at."""

    media_type: str
    """`image/png`, `image/jpeg`, `image/gif` or `image/webp`."""
    data: bytes
    """The content of the image file."""

    @property
    def base64(self) -> str:
        """`data` as most APIs want it."""
        from base64 import b64encode

        return b64encode(self.data).decode()

    @property
    def url(self) -> str:
        """The image as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.base64}"

    def __repr__(self) -> str:
        return f"<Image {self.media_type}, {len(self.data)} bytes>"


def is_image(start: bytes) -> bool:
    is_webp = start[:4] == b"RIFF" and start[8:12] == b"WEBP"
    is_bitmap = start[:2] == b"BM" and start[6:10] == bytes(4)
    return start.startswith(_SIGNATURES) or is_webp or is_bitmap


def prepare(data: bytes) -> tuple[Image, str]:
    """The image for a model, and a phrase about it. One that is fit already keeps its bytes.

    It is always decoded, since a provider refuses a whole conversation for one damaged image.
    """
    from PIL import Image as pillow
    from PIL import UnidentifiedImageError

    try:
        picture = pillow.open(BytesIO(data), formats=(*_ACCEPTED, "BMP", "TIFF"))
        kind, (width, height) = picture.format or "", picture.size
        about = f"{kind} image, {width}x{height}"
        if width * height > _MOST_PIXELS:
            raise ToolError(f"the {about}, is too large to show; scale it down first")
        has_frames = getattr(picture, "is_animated", False)
        picture.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
        picture.load()
        is_upright = picture.getexif().get(_ORIENTATION, 1) == 1
        is_small = max(width, height) <= _LONGEST_SIDE and len(data) <= _MOST_BYTES
        is_plain = kind in _ACCEPTED and picture.mode != "CMYK" and not has_frames
        if is_plain and is_small and is_upright:
            return Image(f"image/{kind.lower()}", data), about
        shown = _scaled(picture)
        image = _encoded(shown, is_photo=kind in ("JPEG", "MPO"))
    except UnidentifiedImageError:
        raise ToolError("the image is damaged, or of a kind that cannot be shown") from None
    except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
        raise ToolError(f"the image cannot be shown: {error}") from None
    if shown.size != (width, height):
        about += f", shown at {shown.width}x{shown.height}"
    return image, about + ", first frame only" * has_frames


def _scaled(picture: Picture) -> Picture:
    from PIL import ImageOps

    picture = ImageOps.exif_transpose(picture)
    if picture.mode[0] in "IF":  # converting would clip what is over 255 to white
        picture = picture.convert("F")
        brightest = picture.getextrema()[1]
        assert not isinstance(brightest, tuple)
        picture = picture.point(lambda value: value * (255 / (brightest or 1)))
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return picture


def _encoded(picture: Picture, *, is_photo: bool) -> Image:
    if not is_photo:
        picture.save(file := BytesIO(), "PNG", compress_level=3)
        if file.tell() <= _MOST_BYTES:
            return Image("image/png", file.getvalue())
    picture.convert("RGB").save(file := BytesIO(), "JPEG", quality=85)
    return Image("image/jpeg", file.getvalue())
