"""Takes the SPIR-V modules out of ggml, FFmpeg and Taichi: extract_modules.py TOOLS CACHE TARGET."""

import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

MAGIC = b"\x03\x02\x23\x07"
Modules = Iterator[tuple[str, bytes]]


def of_ggml(library: Path) -> Modules:
    """Each is a symbol, whose address is its offset in the file."""
    data = library.read_bytes()
    symbols = subprocess.check_output(["nm", "-DS", library], text=True)
    for start, size, name in re.findall(r"^(\w+) (\w+) \w (\w+)_data$", symbols, re.MULTILINE):
        yield name, data[int(start, 16) : int(start, 16) + int(size, 16)]


def of_ffmpeg(folder: Path) -> Modules:
    """Each is a gzip stream."""
    for name in "avcodec", "avfilter":
        data = (folder / f"lib{name}.so").read_bytes()
        for at in (found.start() for found in re.finditer(b"\x1f\x8b\x08\x00", data)):
            try:
                yield f"{name}{at}", zlib.decompressobj(31).decompress(data[at : at + (1 << 20)])
            except zlib.error:
                continue


def of_taichi(cache: Path) -> Modules:
    """It compiles as it runs. In its cache, each module follows the count of its words."""
    for path in cache.glob("*.tic"):
        data = path.read_bytes()
        for at in (found.start() for found in re.finditer(MAGIC, data)):
            words = int.from_bytes(data[at - 8 : at], "little")
            yield f"{path.stem[:9]}-{at}", data[at : at + 4 * words]


def main() -> None:
    tools, cache, target = map(Path, sys.argv[1:])
    clients = {
        "ggml": of_ggml(tools / "llama.cpp/lib/libggml-vulkan.so"),
        "ffmpeg": of_ffmpeg(tools / "ffmpeg/lib"),
        "taichi": of_taichi(cache),
    }
    for client, found in clients.items():
        modules = [(name, module) for name, module in found if module.startswith(MAGIC)]
        if not modules:
            sys.exit(f"found no module of {client}")
        (target / client).mkdir(parents=True)
        for name, module in modules:
            (target / client / f"{name}.spv").write_bytes(module)


if __name__ == "__main__":
    main()
