"""Trains detectors for a few steps, and prints their losses and detections. It knows nothing of rtdet.

training_runs.py pretrained DEVICE    fine-tunes a pretrained DETR on photographs
training_runs.py distributed cpu      under torchrun, with unlike numbers of objects in each process
"""

import json
import sys

import torch


def curve(parameters, loss_of, rate, steps):
    optimizer, losses = torch.optim.SGD(parameters, rate), []
    for step in range(steps):
        torch.manual_seed(step)
        optimizer.zero_grad()
        losses.append(loss_of())
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
    return [loss.item() for loss in losses]


def pretrained(device):
    import skimage.data
    import transformers

    name = "facebook/detr-resnet-50"
    processor = transformers.AutoImageProcessor.from_pretrained(
        name, size={"height": 256, "width": 320}
    )
    model = (
        transformers.DetrForObjectDetection.from_pretrained(name, auxiliary_loss=True)
        .to(device)
        .eval()
    )
    photographs = [getattr(skimage.data, name)() for name in ("coffee", "astronaut", "chelsea")]
    pixels = processor(images=photographs, return_tensors="pt").pixel_values.to(device)

    def detect():
        with torch.no_grad():
            return processor.post_process_object_detection(model(pixels), 0.7)

    # It is to learn boxes that are a little off its own.
    targets = [
        {
            "class_labels": found["labels"],
            "boxes": 0.9 * transformers.image_transforms.corners_to_center_format(found["boxes"]),
        }
        for found in detect()
    ]
    model.model.backbone.requires_grad_(False)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    losses = curve(trained, lambda: model(pixels, labels=targets).loss, 3e-4, 6)
    assert losses[-1] < losses[0], losses
    return {
        "losses": losses,
        "detections": [
            x for found in detect() for key in found for x in found[key].flatten().tolist()
        ],
    }


def distributed(device):
    from accelerate import PartialState
    from small_detectors import BUILDERS, detectors

    rank, curves = PartialState(cpu=True, backend="gloo").process_index, {}
    for name in ("Deformable DETR", "RT-DETRv2", "Mask2Former"):
        torch.manual_seed(rank)
        # The stand-in for Mask2Former's loss hands a batch with no objects over.
        scene = detectors.Scene([(4, 1), (0, 0)][rank], 96, 96, device)
        detector = BUILDERS["transformers"][name](scene)
        trainee = torch.nn.Module()
        trainee.model, trainee.forward = (
            detector.model.train(),
            lambda _, d=detector: d.losses()["loss"],
        )
        parallel = torch.nn.parallel.DistributedDataParallel(trainee, find_unused_parameters=True)
        curves[name] = curve(list(parallel.parameters()), lambda p=parallel: p(None), 0.01, 3)
    torch.distributed.destroy_process_group()
    return None if rank else curves


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    results = globals()[sys.argv[1]](sys.argv[2])
    if results:
        print(json.dumps(results))
