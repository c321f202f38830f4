"""Trains one of mmdet's own models for a few steps on the device given, and detects with it."""

import sys
from pathlib import Path

import mmdet
import torch
from mmcv.ops import RoIAlign
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine import Config, init_default_scope
from mmengine.structures import InstanceData


def build(device):
    configs = Path(mmdet.__file__).parent / ".mim" / "configs"
    model = Config.fromfile(configs / "_base_" / "models" / "faster-rcnn_r50_fpn.py").model
    dcn, stages = {"type": "DCNv2", "deform_groups": 1}, (False, False, False, True)
    model.backbone.update(base_channels=8, stem_channels=8, dcn=dcn, stage_with_dcn=stages)
    model.backbone.update(init_cfg=None, frozen_stages=-1, norm_eval=False)
    model.neck.update(in_channels=[32, 64, 128, 256], out_channels=16)
    model.rpn_head.update(in_channels=16, feat_channels=16)
    model.roi_head.bbox_roi_extractor.out_channels = 16
    model.roi_head.bbox_head.update(in_channels=16, fc_out_channels=32, num_classes=2)
    model.train_cfg.rcnn.sampler.num = 32
    model.train_cfg.rpn_proposal.max_per_img = model.test_cfg.rpn.max_per_img = 50
    model.test_cfg.rcnn.nms.type = "soft_nms"
    init_default_scope("mmdet")
    return MODELS.build(model).to(device)


def batch_of_one_square():
    image = torch.randint(60, (3, 96, 96))
    image[:, 20:70, 30:80] = 255
    shapes = dict.fromkeys(("img_shape", "ori_shape"), (96, 96))
    sample = DetDataSample(metainfo={**shapes, "scale_factor": (1, 1)})
    sample.gt_instances = InstanceData(
        bboxes=torch.tensor([[30.0, 20, 80, 70]]), labels=torch.tensor([1])
    )
    return {"inputs": [image], "data_samples": [sample]}


def loss_of(model, batch):
    return model.parse_losses(model(**model.data_preprocessor(batch, True), mode="loss"))[0]


def main(device):
    torch.manual_seed(0)
    model, batch = build(device), batch_of_one_square()
    optimizer, losses = torch.optim.Adam(model.parameters(), 2e-3), []
    for _ in range(12):
        optimizer.zero_grad()
        losses.append(loss_of(model, batch))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.6 * losses[0], losses

    def detect():
        with torch.no_grad():
            found = model.eval().test_step(batch)[0].pred_instances
        return found.bboxes, found.scores, found.labels

    found = detect()
    assert len(found[0])
    # mmcv can pool with torchvision, whose host kernels are not ours.
    for layer in model.cpu().modules():
        if isinstance(layer, RoIAlign):
            layer.use_torchvision = True
    best = [values[0].cpu() for values in found]
    torch.testing.assert_close(best, [values[0] for values in detect()], rtol=1e-3, atol=1e-3)
    print("trained and detected")


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    main(sys.argv[1])
