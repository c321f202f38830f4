"""RoIAlign, of one map and of a pyramid."""

from generate.language import (
    NOT_NEGATIVE,
    POSITIVE,
    Enum,
    Form,
    Function,
    In,
    Module,
    Option,
    Out,
    between,
    real,
)
from kernels.regions.family import (
    BOXES,
    INPUT,
    OUTPUT,
    ROIS,
    SAMPLING_RATIO,
    SPATIAL_SCALE,
    pooling,
)

CONVENTIONS = Enum(
    "roi_conventions",
    [
        ("ROI_UNALIGNED", "", "x1 s to x2 s, at least 1 long: torchvision's default"),
        ("ROI_ALIGNED", "", "x1 s - 1/2 to x2 s - 1/2: mmcv's and detectron2's default"),
        ("ROI_PLUS_ONE", "", "x1 s to (x2 + 1) s, at least 0 long: mmdet 1"),
    ],
)
CONVENTION = Option("convention", CONVENTIONS, doc="where corners x1 and x2 lie at scale s")
POOL = Option("pool", Enum("pools", [("POOL_AVERAGE", "avg", ""), ("POOL_MAX", "max", "")]), 0)
ARGMAX = Out(
    "argmax",
    "k c height width 2",
    real("input"),
    "For max pooling only: (y, x) of each winning sample, or -2 where none lies on the map.",
    optional=True,
    only_for_backward=True,
)
ALIGNING = "input rois height width spatial_scale sampling_ratio convention"

ROI_ALIGN = Function(
    "roi_align",
    "input, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False, *, "
    'mode="avg", plus_one=False',
    """Pools regions of `input` [n, c, h, w] into [k, c, *output_size], by bilinear samples.

    `boxes` is [k, 5] (image index, x1, y1, x2, y2), or a list with one [*, 4] for each image; they
    get no gradient. `mode` is "avg" or "max". `plus_one` is mmdet 1's convention, in which a box
    includes its last pixel.
    """,
    {**BOXES, "mode": "pool"},
    wrapper=True,
)
ONE_MAP = pooling(
    "roi_align",
    "Pools regions of a feature map to a fixed size, by bilinear samples.",
    [SPATIAL_SCALE, SAMPLING_RATIO, CONVENTION, POOL],
    [ROI_ALIGN],
    tensors=[INPUT, ROIS, OUTPUT, ARGMAX],
    backward="grad_output rois argmax? -> grad_input",
    forms=[
        Form("roi_align", ALIGNING, "output", {"pool": "argmax is not None"}),
        Form("roi_align_max", ALIGNING, "output argmax", {"pool": "1"}, backward="roi_align"),
    ],
    modules=[
        Module("roi_align_forward", "f16 f32 f64"),
        Module("roi_align_backward", "f16 f32 f64"),
        # sm_80 rounds to bfloat16 in one instruction.
        Module("roi_align_forward", "bf16", tiers="80:7.0"),
        Module("roi_align_backward", "bf16", tiers="80:7.0"),
        Module("roi_align_forward_by_bins"),
        Module("roi_align_max_forward"),
        Module("roi_align_max_backward"),
        Module("roi_align_backward_small", source="roi_align_backward.cu", define="ROI_SMALL_JOB"),
        Module("roi_align_backward_by_atomics", "f16 bf16 f32"),
    ],
    host={"roi_align_cpu.c": "f16 bf16 f32 f64"},
    has_early_cubins=True,
    queries_omit="argmax",
)

RULES = Enum(
    "level_rules",
    [
        ("LEVELS_TORCHVISION", "torchvision", "floor(canonical_level + log2(z / size) + 1e-6)"),
        ("LEVELS_DETECTRON2", "detectron2", "floor(canonical_level + log2(z / size + 1e-8))"),
        ("LEVELS_MMDET", "mmdet", "floor(log2(z / size + 1e-6)), as an index"),
    ],
)
MULTILEVEL_ROI_ALIGN = Function(
    "multilevel_roi_align",
    "features, rois, output_size, spatial_scales, sampling_ratio=-1, aligned=False, *, "
    'rule="torchvision", canonical_size=None, canonical_level=4, plus_one=False, roi_scale=1.0',
    """As `roi_align`, but each RoI is pooled from the level of `features` that suits its size.

    `rule` is "torchvision", "detectron2" or "mmdet". `canonical_size` is 224 by the first two, and
    56 (mmdet's `finest_scale`) by the last. A box grows by `roi_scale` once its level is chosen.
    """,
    wrapper=True,
)
PYRAMID = pooling(
    "multilevel_roi_align",
    """Average RoIAlign from the level of a feature pyramid that suits each region's size.

    A rule takes a box whose area is z squared, and canonical_size as its size. The first two give
    the logarithm of a stride, and take each level's stride for twice the one before. By
    RTDET_ROI_PLUS_ONE, 1 is added to the sides that make z.""",
    [
        Option("spatial_scales", "numbers", doc="in host memory: each level's, the finest first"),
        Option("canonical_size", "number", None, POSITIVE, "usually 224, or by mmdet's rule 56"),
        Option(
            "roi_scale", "number", 1.0, NOT_NEGATIVE, "boxes grow by it after the choice; 0 is 1"
        ),
        Option("levels", "integer", limit=between(1, 16)),
        Option("rule", RULES),
        Option("canonical_level", "integer", doc="usually 4; mmdet's rule has none"),
        SAMPLING_RATIO,
        CONVENTION,
    ],
    [MULTILEVEL_ROI_ALIGN],
    tensors=[
        In("features", "n c h w", doc="Each has its own h and w.", length="levels", own=2),
        ROIS,
        OUTPUT,
    ],
    backward="grad_output rois -> grad_features",
    forms=[
        Form(
            "multilevel_roi_align",
            "features rois height width spatial_scales canonical_size roi_scale rule "
            "canonical_level sampling_ratio convention",
            "output",
            {"levels": "len(spatial_scales)"},
        )
    ],
    modules=[
        Module("roi_levels", "f32 f64"),
        Module("roi_joint_backward", "f16 f32", "roi_align_backward.cu", "ROI_JOINT"),
        Module("roi_joint_backward", "bf16", "roi_align_backward.cu", "ROI_JOINT", "80:7.0"),
    ],
    host={"roi_levels_cpu.c": "f32 f64"},
    has_early_cubins=True,
    constants={"RTDET_MAX_LEVELS": 16},
)

OPS = [ONE_MAP, PYRAMID]
