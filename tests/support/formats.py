"""The stored formats, from docs/formats.md alone. It writes version 1, which users have."""

import functools
import struct
from collections import namedtuple

import xxhash
import zstandard

CUBIN, PTX = 1, 2
HEADER = struct.Struct("<8sIIIIQ")
MODULE = struct.Struct("<64s64s1024s16s24s16HII")
IMAGE = struct.Struct("<HHHHII24s")
BLOB = struct.Struct("<IIIIQ")
ENTRY = struct.Struct("<8sII64s16sHHHHI")

Image = namedtuple("Image", "kind sm tier tier_isa cuda isa contents")
Module = namedtuple("Module", "key source images group")


def read_bundle(path):
    data = path.read_bytes()
    _, _, module_count, image_count, _, _ = HEADER.unpack_from(data)
    image_at = HEADER.size + module_count * MODULE.size
    frames = data[image_at + image_count * IMAGE.size :]

    @functools.lru_cache(None)
    def unpack_frame(offset, packed_size):
        return zstandard.decompress(frames[offset : offset + packed_size])

    def unpack(blob):
        offset, packed_size, size, start, _ = BLOB.unpack(blob)
        return unpack_frame(offset, packed_size)[start : start + size] if size else b""

    modules = {}
    for index in range(module_count):
        name, group, _, key, source, *_, count = MODULE.unpack_from(
            data, HEADER.size + index * MODULE.size
        )
        records = IMAGE.iter_unpack(data[image_at : image_at + count * IMAGE.size])
        images = [Image(*record[:-1], unpack(record[-1])) for record in records]
        modules[name.rstrip(b"\0").decode()] = Module(
            key, unpack(source), images, group.rstrip(b"\0").decode()
        )
        image_at += count * IMAGE.size
    return modules


def write_bundle(name, source, images, tiers=(50, 60), version=1):
    """A bundle of one module."""
    frames = bytearray()

    def pack(contents):
        frame = zstandard.compress(contents)
        blob = BLOB.pack(
            len(frames), len(frame), len(contents), 0, xxhash.xxh3_64_intdigest(contents)
        )
        frames.extend(frame)
        return blob

    key = xxhash.xxh3_128_digest(b"\0" + source)
    padded_tiers = [*tiers, *[0] * (16 - len(tiers))]
    records = MODULE.pack(
        name.encode(),
        name.encode(),
        b"",
        key,
        pack(source),
        *padded_tiers,
        len(tiers) // 2,
        len(images),
    )
    records += b"".join(IMAGE.pack(*image[:-1], pack(image.contents)) for image in images)
    checksum = xxhash.xxh3_64_intdigest(records)
    return (
        HEADER.pack(b"RTDETBND", version, 1, len(images), len(frames), checksum) + records + frames
    )


def write_entry(folder, module, key, sm, cubin, tier=(50, 60), cuda=11080, version=1):
    """An entry made by NVRTC. `version` goes into the header alone."""
    body = (
        ENTRY.pack(b"RTDETIMG", version, len(cubin), module.encode(), key, sm, 1, *tier, cuda)
        + cubin
    )
    folder.mkdir(exist_ok=True)
    path = folder / f"{module}.{key.hex()}.sm_{sm}.t{tier[0]}-{tier[1]}.cuda{cuda}.nvrtc.v1.rtdet"
    path.write_bytes(body + struct.pack("<Q", xxhash.xxh3_64_intdigest(body)))
    return path
