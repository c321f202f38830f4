"""Whether the main kernels fit the GPUs that most people own, by the report of NVRTC's ptxas.

It reads the build's cubins, so only a build with the full set checks every GPU.
"""

import functools
import re
from typing import NamedTuple

import pytest

from support import formats
from support.build import BUILD, ROOT, nvidia_file
from support.commands import output_of

pytestmark = pytest.mark.linux("cuobjdump among the tests' tools")

MAIN_KERNELS = {
    "roi_align_forward": ["pool"],
    "roi_align_backward": ["gather"],
    "roi_align_backward_small": ["gather"],
    "roi_joint_backward": ["gather"],
    "roi_align_rotated_forward": ["pack", "pool"],
    "roi_align_rotated_backward": ["scatter", "unpack"],
    "roi_pool_forward": ["pack", "pool", "pool_with_argmax"],
    "roi_pool_backward": ["scatter"],
    "nms": ["rank", "merge", "suppress"],
    "ms_deform_attn_forward": ["attend"],
    "ms_deform_attn_backward": ["count_points", "differentiate", "gather"],
}
PRODUCTS = {
    "deform_conv_forward": ["narrow", "large"],
    "deform_conv_backward": ["column_gradient", "weight_gradient_narrow", "weight_gradient_large"],
}


class Multiprocessor(NamedTuple):
    """From the CUDA programming guide. All have 65,536 registers, dealt to warps in 256s."""

    cubin: int
    warps: int
    shared_kilobytes: int
    shared_step: int
    reserved_shared: int = 0  # for each block, unless the cubin counts it


GPUS = {
    61: Multiprocessor(60, 64, 96, 256),
    75: Multiprocessor(75, 32, 64, 256),
    86: Multiprocessor(86, 48, 100, 128, 1024),
    120: Multiprocessor(120, 48, 100, 128),
}


class Usage(NamedTuple):
    warps: int
    registers: int
    stack: int
    shared: int


@functools.lru_cache(None)
def own_modules():
    return formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")


def usages(family, kernels, sm, folder):
    """By the name of each kernel, in each of its types."""
    found = {}
    for name in own_modules().keys() & {
        f"{family}_{type}" for type in ("f16", "bf16", "f32", "tf32", "plain_f16")
    }:
        images = own_modules()[name].images
        cubin = next((i for i in images if (i.kind, i.sm) == (formats.CUBIN, GPUS[sm].cubin)), None)
        if not cubin:
            pytest.skip(f"this build has no cubins for sm_{sm}; the release check's has")
        (folder / "cubin").write_bytes(cubin.contents)
        report = output_of(nvidia_file("cuobjdump", "cuobjdump"), "-res-usage", folder / "cubin")
        ptx = next(
            i for i in images if (i.kind, i.tier) == (formats.PTX, cubin.tier)
        ).contents.decode()
        for symbol in (f"{name}_{kernel}_t{cubin.tier}" for kernel in kernels):
            figures = re.search(rf"{symbol}:\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", report).groups()
            threads = re.search(rf"\.entry {symbol}\(.*?\.maxntid (\d+)", ptx, re.S)[1]
            found[symbol] = Usage(int(threads) // 32, *map(int, figures))
    assert found
    return found


def band_bytes(sm, folder):
    """The most dynamic shared memory that RoIPool's backward pass is launched with."""
    (folder / "band.c").write_text(
        '#include <stdio.h>\n#include "kernels/regions/roi_pool/roi_pool_params.h"\n'
        f'int main(void) {{ printf("%d", ROI_POOL_BAND_BYTES({sm})); }}\n'
    )
    output_of("cc", f"-I{ROOT}", "band.c", "-o", "band", cwd=folder)
    return int(output_of(folder / "band"))


def resident_blocks(usage, gpu):
    def round_up(value, step):
        return -(-value // step) * step

    # Each of four schedulers has a quarter of the registers.
    warps = min(4 * (16_384 // round_up(32 * usage.registers, 256)), gpu.warps)
    shared = round_up(max(usage.shared + gpu.reserved_shared, 1), gpu.shared_step)
    return min(warps // usage.warps, gpu.shared_kilobytes * 1024 // shared)


@pytest.mark.parametrize("sm", GPUS)
@pytest.mark.parametrize("family", MAIN_KERNELS)
def test_two_blocks_and_sixteen_warps_with_no_spill(tmp_path, family, sm):
    dynamic = band_bytes(sm, tmp_path) if family == "roi_pool_backward" else 0
    for symbol, usage in usages(family, MAIN_KERNELS[family], sm, tmp_path).items():
        blocks = resident_blocks(usage._replace(shared=usage.shared + dynamic), GPUS[sm])
        assert blocks >= max(2, 16 / usage.warps), (symbol, usage)
        assert usage.stack == 0, (symbol, usage)


@pytest.mark.parametrize("sm", GPUS)
@pytest.mark.parametrize("family", PRODUCTS)
def test_products_have_eight_warps_and_no_spill(tmp_path, family, sm):
    """Their shared memory is dynamic. tile_product.cuh holds it to what a block may have."""
    for symbol, usage in usages(family, PRODUCTS[family], sm, tmp_path).items():
        assert resident_blocks(usage, GPUS[sm]) * usage.warps >= 8, (symbol, usage)
        assert (usage.stack, usage.shared - 1024 * (sm >= 90)) <= (0, 0), (symbol, usage)
