"""The GPU, and how a loss is laid out on it."""

import importlib.util
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from pinncc.errors import UsageError
from pinncc.files import with_kernel_cache
from pinncc.runtime.cuda import steps
from pinncc.runtime.cuda.intrinsics import intrinsics
from pinncc.runtime.cuda.linking import Linked
from pinncc.runtime.layout import Layout
from pinncc.runtime.memory import DType
from pinncc.runtime.model import LossFunction

DEFAULT_SHARED_BYTES = 48 * 1024  # a kernel must ask for more
FEWEST_LANES = 4
ONE_BLOCK_FLOPS = 3e5  # a step this small is done before blocks could meet


def import_cuda() -> Any:
    if not (numba.config.ENABLE_CUDASIM or importlib.util.find_spec("numba_cuda")):
        raise UsageError('device="cuda" needs numba-cuda: pip install "pinncc[cuda]"')
    if not hasattr(np, "row_stack"):  # numba-cuda 0.30 still names it; numpy 2.5 dropped it
        vars(np)["row_stack"] = np.vstack
    return importlib.import_module("numba.cuda")


@dataclass(frozen=True)
class Gpu:
    multiprocessors: int
    shared_bytes: int  # for one block
    threads: int = 256
    most_lanes: int = 32
    simulated: bool = False


def find_gpu() -> Gpu:
    cuda = import_cuda()
    if numba.config.ENABLE_CUDASIM:  # its threads are Python's, so few are best
        return Gpu(3, 227 * 1024, threads=8, most_lanes=4, simulated=True)
    if not cuda.is_available():
        raise UsageError('device="cuda" found no NVIDIA GPU, or no driver for it')
    found = cuda.get_current_device()
    return Gpu(found.MULTIPROCESSOR_COUNT, found.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)


@dataclass(frozen=True)
class Arrangement:
    gpu: Gpu
    loss: LossFunction
    layout: Layout
    dtype: DType
    lanes: int
    blocks: int  # for each run

    @classmethod
    def best(
        cls, gpu: Gpu, loss: LossFunction, layout: Layout, dtype: DType, points: int, runs: int
    ) -> "Arrangement":
        """The widest tile that fits, and that leaves few multiprocessors idle."""
        flops = 6 * layout.size * loss.terms[0].channels * points
        spread = runs == 1 and (flops > ONE_BLOCK_FLOPS or gpu.simulated)
        lanes = gpu.most_lanes
        while True:
            blocks = min(gpu.multiprocessors, -(-points // lanes)) if spread else 1
            found = cls(gpu, loss, layout, dtype, lanes, blocks)
            idle = spread and 2 * blocks <= gpu.multiprocessors and lanes > 2 * FEWEST_LANES
            if found.shared_bytes <= gpu.shared_bytes and not idle:
                return found
            if (lanes := lanes // 2) < FEWEST_LANES:
                raise UsageError(
                    f"the network is too large for the CUDA kernels: it needs "
                    f"{found.shared_bytes // 1024:,} KB of shared memory, and a block has "
                    f"{gpu.shared_bytes // 1024} KB. Use a narrower one, float32 or the CPU"
                )

    @property
    def rows(self) -> int:
        return self.gpu.threads // self.lanes

    @property
    def peaks(self) -> int:
        return sum(term.is_peak for term in self.loss.terms)

    @property
    def places(self) -> dict[str, int]:
        """In shared memory."""
        summed = sum(stop - start for start, stop in self.layout.summed_ranges)
        sums = -(-2 * self.layout.size // self.lanes) * self.lanes
        spare = sums + (summed + 1) * self.lanes
        tiles = spare + max(3, *(term.jets for term in self.loss.terms)) * self.gpu.threads
        return {"SUMS": sums, "SUMMED": summed, "SPARE": spare, "TILES": tiles}

    @property
    def shared_bytes(self) -> int:
        tiles = max(term.constants + term.columns + term.scratch for term in self.loss.terms)
        return (self.places["TILES"] + tiles * self.lanes) * self.dtype.itemsize

    @property
    def launches_each_phase(self) -> bool:
        """The simulator runs blocks one after another, so there they meet between launches."""
        return self.gpu.simulated and self.blocks > 1

    @property
    def launch_bounds(self) -> tuple[int, int]:
        """Threads in a block, and the blocks that must fit a multiprocessor's registers."""
        return self.gpu.threads, 1 if self.blocks > 1 else 2

    @property
    def signature(self) -> Any:
        real, whole = numba.from_dtype(self.dtype), numba.int64
        arrays = real[:, :, ::1], real[:, :, :, ::1], real[:, ::1], whole[:, ::1], real[:, ::1]
        return (*arrays, real, whole, whole, whole)

    def linked(self) -> Linked:
        names = self.places | {
            "LANES": self.lanes,
            "ROWS": self.rows,
            "SIZE": self.layout.size,
            "LOSS": self.layout.loss_index,
            "PEAKS": self.peaks,
            "SUMMED_RANGES": tuple(self.layout.summed_ranges),
            "real": numba.from_dtype(self.dtype),
            "gradient": self.loss.cuda_gradient,
            "meet": steps.meet_in_grid if self.blocks > 1 else steps.meet_in_block,
        }
        cuda = import_cuda()
        return Linked(steps.adam, names | intrinsics(), cuda)


@cache
def compiled_kernel(arrangement: Arrangement) -> Any:
    cuda, linked = import_cuda(), arrangement.linked()
    if arrangement.gpu.simulated:
        return cuda.jit(linked.function())
    build = cuda.jit(arrangement.signature, cache=True, launch_bounds=arrangement.launch_bounds)
    kernel = with_kernel_cache(f"cuda_{linked.key}", lambda file: build(linked.function(file)))
    if arrangement.shared_bytes > DEFAULT_SHARED_BYTES:
        _allow_shared_memory(kernel, arrangement.shared_bytes)
    return kernel


def _allow_shared_memory(kernel: Any, size: int) -> None:
    """numba-cuda has no call for this; it sets other attributes of a kernel in the same way."""
    driver = importlib.import_module("numba.cuda.cudadrv.driver")
    [overload] = kernel.overloads.values()
    function, attributes = overload.library.get_cufunc(), driver.binding.CUfunction_attribute
    wanted = attributes.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    driver.driver.cuKernelSetAttribute(wanted, size, function.handle, function.device.id)
