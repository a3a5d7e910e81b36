"""On ncnn: a small convolutional network, on its Vulkan backend and on its CPU backend."""

import tempfile
from pathlib import Path

import ncnn
import numpy as np
import numpy.typing as npt

NETWORK = """7767517
7 7
Input in 0 1 in
Convolution wide 1 1 in a 0=16 1=3 4=1 5=1 6=432 9=1
ConvolutionDepthWise each 1 1 a b 0=16 1=3 4=1 5=1 6=144 7=16
Convolution mix 1 1 b c 0=16 1=1 5=1 6=256 9=1
Pooling pool 1 1 c d 1=2 2=2
InnerProduct dense 1 1 d e 0=10 1=1 2=5760
Softmax out 1 1 e out 1=1
"""
# The weights and the biases of each layer that has them.
COUNTS = [(432, 16), (144, 16), (256, 16), (5760, 10)]


def infer(weights: Path, image: npt.NDArray[np.float32], on_gpu: bool) -> npt.NDArray[np.float32]:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = on_gpu
        assert net.load_param_mem(NETWORK) == 0 and net.load_model(str(weights)) == 0
        with net.create_extractor() as extractor:
            extractor.input("in", ncnn.Mat(image).clone())
            status, output = extractor.extract("out")
            assert status == 0
            return np.array(output)


def main() -> None:
    assert ncnn.get_gpu_count() > 0
    random = np.random.default_rng(1)
    image = random.normal(0, 1, (3, 12, 12)).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights")
        # Four zero bytes say that 32-bit floats follow.
        layers = [random.normal(0, 0.15, sum(counts)).astype(np.float32) for counts in COUNTS]
        weights.write_bytes(b"".join(bytes(4) + layer.tobytes() for layer in layers))
        expected, actual = infer(weights, image, False), infer(weights, image, True)
    np.testing.assert_allclose(actual, expected, rtol=0.05, atol=1e-4)
    ncnn.destroy_gpu_instance()
    print("ncnn: right")


if __name__ == "__main__":
    main()
