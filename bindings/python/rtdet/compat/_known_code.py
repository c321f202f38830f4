"""The fingerprints of the functions that stand-ins replace or rely on. See _fingerprints.py.

They are those of torchvision 0.19 to 0.29, of detectron2's releases and main branch, and of both
branches of faster-rcnn.pytorch. `status` shows the fingerprint of a function that is not here: read
that function, and add it if the stand-in still does the same.
"""

FINGERPRINTS = {
    "torchvision.ops.boxes:_batched_nms_coordinate_trick": "d5f131030731",
    "torchvision.ops.boxes:_batched_nms_vanilla": "d7b1a92c0bc2",
    "torchvision.ops.boxes:nms": "a010cea0dde4 a259dec3307f",
    "torchvision.ops.poolers:_multiscale_roi_align": "5b2ff2c2cc0a",
    "torchvision.ops.poolers:_convert_to_roi_format": "76c5090b6500",
    "torchvision.ops.poolers:LevelMapper.__call__": "2e570e617bb1",
    "torchvision.ops.poolers:roi_align": "b69053dd2f74 14d3b3f3bf9f 49396fea041d",
    "torchvision.ops.roi_align:_roi_align": "e098d4818da6",
    "torchvision.ops.roi_align:_bilinear_interpolate": "0c702af64bc9",
    "torchvision.ops.roi_align:maybe_cast": "abcce52843c4",
    "detectron2.evaluation.fast_eval_api:COCOeval_opt.evaluate": "935fe0ba633e 9aa951362508 7e40cb2df702",
    "detectron2.evaluation.fast_eval_api:COCOeval_opt.accumulate": "3dc27276899f b6e36f8c43d9",
    "model.roi_align.functions.roi_align:RoIAlignFunction.__init__": "d342ec40a1e4",
    "model.roi_align.functions.roi_align:RoIAlignFunction.forward": "c7099e932897",
    "model.roi_align.functions.roi_align:RoIAlignFunction.backward": "b9aca6959568",
    "model.roi_crop.functions.roi_crop:RoICropFunction.forward": "143c9626b053",
    "model.roi_crop.functions.roi_crop:RoICropFunction.backward": "e06b6da4e4a8",
    "model.roi_pooling.functions.roi_pool:RoIPoolFunction.__init__": "7859767ee33a",
    "model.roi_pooling.functions.roi_pool:RoIPoolFunction.forward": "e3519b319d46",
    "model.roi_pooling.functions.roi_pool:RoIPoolFunction.backward": "ce07ff1b9b3e",
}
