"""Writes one scene in the forms that pictures come in, and what Pillow makes of each.

Run in this folder, with Pillow and NumPy: python pictures.py
For pictures/NAME, pictures/NAME.rgb holds the upright RGB bytes over white, at 12x8.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

FOLDER = Path("pictures")
SIZE = (12, 8)
ORIENTATION = 0x0112
PHOTOMETRIC, WHITE_IS_ZERO = 0x0106, 0


def scene(width: int, height: int) -> Image.Image:
    """Smooth and unsymmetric, from black to white, so that any turn or wrong range shows."""
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return Image.fromarray((255 * np.stack([x, (x + y) / 2, y * y], axis=-1)).round().astype(np.uint8))


def write(name: str, picture: Image.Image, **options: object) -> None:
    picture.save(FOLDER / name, **options)
    seen = ImageOps.exif_transpose(Image.open(FOLDER / name))
    if seen.mode.startswith("I;16"):  # Pillow would clip the levels
        seen = Image.fromarray((np.asarray(seen) / 257).round().astype(np.uint8))
    flat = Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen.convert("RGBA")).convert("RGB")
    scale = min(flat.width // SIZE[0], flat.height // SIZE[1])
    left, top = (flat.width - scale * SIZE[0]) // 2, (flat.height - scale * SIZE[1]) // 2
    middle = flat.crop((left, top, flat.width - left, flat.height - top))
    (FOLDER / f"{name}.rgb").write_bytes(middle.resize(SIZE, Image.Resampling.BICUBIC).tobytes())


def turned(orientation: int) -> Image.Exif:
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    return exif


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    small, large = scene(*SIZE), scene(72, 72)
    translucent = small.copy()
    translucent.putalpha(small.getchannel("G"))
    deep = Image.fromarray((np.asarray(small.convert("L"), dtype=np.uint16) * 255 + 77).astype(np.uint16))
    speckled = Image.fromarray(np.random.default_rng(0).integers(64, 192, (16, 30), dtype=np.uint8))

    write("rgb.png", small)
    write("rgba.png", translucent)
    write("grey-alpha.png", translucent.convert("LA"))
    write("grey-1.png", small.convert("1"))
    write("grey-16.png", deep)
    write("grey-speckled.png", speckled)
    write("palette.png", small.quantize(16), transparency=3)
    write("rgb.bmp", small)
    write("grey-1.bmp", small.convert("1"))
    write("rgba.tiff", translucent, compression="tiff_lzw")
    write("grey-16.tif", deep)
    for group in ("group3", "group4"):
        write(f"grey-{group}.tif", small.convert("1"), compression=group)
        write(f"grey-{group}-white.tif", small.convert("1"), compression=group, tiffinfo={PHOTOMETRIC: WHITE_IS_ZERO})
    write("lossless.webp", translucent, lossless=True)
    write("lossy.webp", large, quality=95)
    write("lossy-alpha.webp", translucent.resize((72, 48)), quality=95)
    write("lossy.JPG", large, quality=95, optimize=True)
    write("lossy-progressive.jpeg", large, quality=95, progressive=True, subsampling="4:2:2")
    write("lossy-cmyk.jpg", small.convert("CMYK"), quality=95, optimize=True)
    write("grey-lossy.jpg", large.convert("L"), quality=95, optimize=True)
    for orientation in range(2, 9):
        write(f"turned-{orientation}.png", scene(12, 12), exif=turned(orientation))
    write("lossy-turned.jpg", large, quality=95, optimize=True, exif=turned(6))
    write("turned.webp", scene(8, 12), lossless=True, exif=turned(8))
    write("turned.tiff", small, exif=turned(3))


if __name__ == "__main__":
    main()
