"""On Taichi: a stencil over a field, and a sum by atomics. An argument is a folder for a cache."""

import sys

import numpy as np
import taichi as ti

SIDE = 32


def main() -> None:
    cache = {"offline_cache_file_path": sys.argv[1]} if sys.argv[1:] else {}
    ti.init(arch=ti.vulkan, enable_fallback=False, offline_cache=bool(cache), **cache)
    heat, smooth = ti.field(ti.f32, (SIDE, SIDE)), ti.field(ti.f32, (SIDE - 2, SIDE))
    total = ti.field(ti.f32, ())

    def step():  # type: ignore[no-untyped-def]  # noqa: ANN202 (Taichi reads annotations as its own types)
        for i, j in smooth:
            smooth[i, j] = (heat[i, j] + heat[i + 1, j] + heat[i + 2, j]) / 3
            total[None] += smooth[i, j]

    start = np.random.default_rng(1).random((SIDE, SIDE), np.float32)
    heat.from_numpy(start)
    ti.kernel(step)()
    expected = (start[:-2] + start[1:-1] + start[2:]) / 3
    np.testing.assert_allclose(smooth.to_numpy(), expected, rtol=1e-5)
    np.testing.assert_allclose(total[None], expected.sum(), rtol=1e-4)
    print("Taichi: right")


if __name__ == "__main__":
    main()
