"""Times layers of ncnn on its Vulkan backend, and checks each against its CPU backend.

Prints a line for each: its name, and the least CPU time of a run in milliseconds.
"""

import tempfile
import time
from pathlib import Path
from typing import TypeAlias

import ncnn
import numpy as np
import numpy.typing as npt

ROUNDS = 3
# The line of each layer, and the number of its weights.
LAYERS = {
    "convolution_3x3": ("Convolution layer 1 1 in out 0=32 1=3 4=1 6=9216", 9216),
    "convolution_1x1": ("Convolution layer 1 1 in out 0=128 1=1 6=4096", 4096),
    "depthwise_3x3": ("ConvolutionDepthWise layer 1 1 in out 0=32 1=3 4=1 6=288 7=32", 288),
    "inner_product": ("InnerProduct layer 1 1 in out 0=16 2=2097152", 2097152),
    "pooling": ("Pooling layer 1 1 in out 1=3 2=1", 0),
}

Floats: TypeAlias = npt.NDArray[np.float32]


def run(layer: str, weights: Path, image: Floats, on_gpu: bool) -> tuple[Floats, float]:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute, net.opt.num_threads = on_gpu, 1
        assert net.load_param_mem(f"7767517\n2 2\nInput in 0 1 in\n{layer}\n") == 0
        assert net.load_model(str(weights)) == 0
        times = []
        for _ in range(1 + ROUNDS):
            start = time.process_time()
            with net.create_extractor() as extractor:
                extractor.input("in", ncnn.Mat(image).clone())
                status, output = extractor.extract("out")
                assert status == 0
            times.append(time.process_time() - start)
        return np.array(output), 1e3 * min(times[1:])


def main() -> None:
    assert ncnn.get_gpu_count() > 0
    random = np.random.default_rng(1)
    image = random.normal(0, 1, (32, 64, 64)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights")
        for name, (layer, count) in LAYERS.items():
            # Four zero bytes say that 32-bit floats follow.
            weights.write_bytes(bytes(4) + random.normal(0, 0.01, count).astype("f").tobytes())
            expected, _ = run(layer, weights, image, False)
            actual, milliseconds = run(layer, weights, image, True)
            assert np.sum((actual - expected) ** 2) < 1e-2 * np.sum(expected**2), name
            print(f"ncnn_{name} {milliseconds:.2f}")
    ncnn.destroy_gpu_instance()


if __name__ == "__main__":
    main()
