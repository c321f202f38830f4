"""Releases and forks of 3D code bases that share a module's name, but not its conventions."""

INSTALL = "import rtdet.compat; rtdet.compat.install()\n"


def test_source_that_turns_boxes_otherwise_is_left_alone(python):
    python.add_stale_extensions()
    python.write(
        "mmdet3d/ops/iou3d/src/iou3d_kernel.cu", "angle_cos - (p.y - center.y) * angle_sin"
    )
    python.write("mmdet3d/ops/roiaware_pool3d/src/roiaware_pool3d_kernel.cu", "cos(-rz)")
    python.write("pcdet/ops/roiaware_pool3d/src/roiaware_pool3d_kernel.cu", "rz + M_PI / 2")
    python.write("pcdet/version.py", "__version__ = 'its own'")
    program = """
import importlib, pcdet.version
print(pcdet.version.__version__)
for name in ("mmdet3d.ops.iou3d.iou3d_cuda", "mmdet3d.ops.roiaware_pool3d.roiaware_pool3d_ext",
             "pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda"):
    try:
        importlib.import_module(name)
    except ImportError:
        print(*[row["reason"] for row in rtdet.compat.status() if row["name"] == name])
"""
    output = python("-c", INSTALL + program).stdout
    assert output.startswith("its own\n")
    assert output.count("does not show that its boxes turn as the stand-in's do") == 3


def test_the_axes_of_voxels_follow_the_source_and_sparse_convolution_names_spconv(python):
    source = python.add_stale_extensions().write("mmdet3d/ops/voxel/src/voxelization_cuda.cu")
    program = f"""
import pathlib, torch, mmcv._ext, pcdet.version
from mmdet3d.ops.feature_decorator import feature_decorator_ext
from mmdet3d.ops.spconv import sparse_conv_ext
from mmdet3d.ops.voxel.voxel_layer import dynamic_voxelize

def voxelize():
    cells = torch.zeros(1, 3, dtype=torch.int32)
    dynamic_voxelize(torch.tensor([[1.0, 2, 3]]), cells, [1] * 3, [0, 0, 0, 4, 4, 4], 3)
    print(cells.tolist(), pcdet.version.__version__)

for call in (voxelize, lambda: sparse_conv_ext.get_indice_pairs_3d(), mmcv._ext.indice_conv_forward):
    try:
        call()
    except (RuntimeError, AttributeError) as error:
        print(error)
pathlib.Path({str(source)!r}).write_text("coors_offset[0] = c_x")
voxelize()
"""
    unknown, *sparse, cells = python("-c", INSTALL + program).stdout.splitlines()
    assert "whether a voxel's z or x comes first" in unknown
    assert [line.endswith("the package spconv") for line in sparse] == [True] * 2
    assert cells == "[[1, 2, 3]] 0.6.0+unknown"
