"""Every GPU against every driver that could run it, with four kinds of NVRTC, on the emulated driver."""

from support.machine import EMULATED_NVRTC

DRIVERS = [9000, 9010, 9020, 10000, 10010, 10020, *range(11000, 11090, 10), *range(12000, 12070, 10),
           12080, 12090, *range(13000, 13050, 10), 14000]  # fmt: skip
# The first driver for each GPU. sm_122, sm_130 and sm_150 are made up, and so is CUDA 14.
FIRST_DRIVER = {
    50: 9000, 52: 9000, 53: 9000, 60: 9000, 61: 9000, 62: 9000, 70: 9000, 72: 9020, 75: 10000,
    80: 11000, 86: 11010, 87: 11040, 89: 11080, 90: 11080, 100: 12080, 101: 12080, 103: 12090,
    107: 13040, 110: 13000, 120: 12080, 121: 12090, 122: 13040, 130: 13040, 150: 14000,
}  # fmt: skip
LAST_DRIVER_BEFORE_TURING = 13000
NVRTC_KINDS = ["absent", "older", "newer", "broken"]


def drivers_for(gpu):
    last = LAST_DRIVER_BEFORE_TURING if gpu < 75 else DRIVERS[-1]
    return [driver for driver in DRIVERS if FIRST_DRIVER[gpu] <= driver <= last]


def one_of_each_kind(modules):
    """The choice of an image depends on a module's targets and tiers alone. Returns names."""
    kinds = {}
    for name, module in sorted(modules.items(), key=lambda item: len(item[1].source)):
        kinds.setdefault(tuple((image.kind, image.sm, image.isa) for image in module.images), name)
    return list(kinds.values())


def preload(machine, gpu, driver, kind, names):
    """Older and newer are by a major version, within 9.0 to 14.0. The cache stays empty."""
    major = driver // 1000 * 1000
    older = max([9000] + [version for version in DRIVERS if version < major])
    machine.set(
        gpu,
        driver,
        RTDET_CACHE_SIZE=0,
        RTDET_NVRTC="" if kind == "absent" else EMULATED_NVRTC,
        EMULATED_NVRTC={"older": older, "newer": min(major + 1000, 14000)}.get(kind, driver),
        EMULATED_NVRTC_BROKEN=1 if kind == "broken" else None,
    )
    return machine.probe(f"preload={','.join(names)}")
