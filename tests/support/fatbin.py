"""Writes the headers of what nvcc embeds."""

import re
import struct


def fatbin(*images):
    """One .cu file's images, such as "sm_86", "sm_90a" or "compute_75:7.1"."""
    entries = b""
    for image in images:
        kind, sm, suffix, major, minor = re.fullmatch(
            r"(\w+)_(\d+)([af]?):?(\d?)\.?(\d?)", image
        ).groups()
        entries += struct.pack(
            "<HHIQ8xHHI8xQ16x24x", 1 if kind == "compute" else 2, 0x101, 64, 24, int(minor or 0),
            int(major or 0), int(sm), {"": 0, "a": 1 << 20, "f": 1 << 21}[suffix],
        )  # fmt: skip
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
