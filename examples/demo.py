"""Merges a detector's candidate boxes with NMS, crops the survivors with RoIAlign, and draws both."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

import torch
from PIL import Image, ImageDraw
from torch import Tensor

import detector
import rtdet.torch as ops

LEAST_SCORE = 0.7
CROP = 120
COLOURS = ("#00e676", "#40c4ff", "#ffea00", "#ff80ab", "#ffffff", "#b388ff")


def to_image(pixels: Tensor) -> Image.Image:
    return Image.fromarray(pixels.round().byte().permute(1, 2, 0).cpu().numpy())


def draw(
    photograph: Tensor, candidates: Tensor, kept: Tensor, crops: Tensor, titles: list[str]
) -> Image.Image:
    """The candidates on the left, what NMS kept on the right, and the crops below."""
    height, width = photograph.shape[1:]
    per_row = 2 * width // CROP
    picture = Image.new("RGB", (2 * width, height + CROP * -(-len(crops) // per_row)))
    before, after = to_image(photograph), to_image(photograph)
    for box in candidates.tolist():
        ImageDraw.Draw(before).rectangle(box, outline="white")
    for index, (box, crop, title) in enumerate(zip(kept.tolist(), crops, titles)):
        colour, tile = COLOURS[index % len(COLOURS)], to_image(crop)
        ImageDraw.Draw(after).rectangle(box, outline=colour, width=3)
        pen = ImageDraw.Draw(tile)
        pen.rectangle((0, 0, CROP - 1, CROP - 1), outline=colour, width=3)
        pen.text((7, 5), title, colour, stroke_width=2, stroke_fill="black")
        picture.paste(tile, (index % per_row * CROP, height + index // per_row * CROP))
    picture.paste(before, (0, 0))
    picture.paste(after, (width, 0))
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photograph", choices=detector.PHOTOGRAPHS, default="coffee")
    parser.add_argument("--detections", type=Path, metavar="FOLDER", help="saved by detector.py")
    parser.add_argument("--output", type=Path, default=Path("demo.png"))
    arguments = parser.parse_args()
    try:
        found = detector.detections(arguments.photograph, arguments.detections)
    except OSError as error:
        sys.exit(f"Cannot get the results of {detector.MODEL}: {error}")

    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        print(
            f"Running on {torch.cuda.get_device_name()}. rtdet says which images it chose:",
            flush=True,
        )
        os.environ["RTDET_LOG"] = "info"
    else:
        print("torch finds no GPU, so rtdet's host operators run, and no GPU image is loaded.")
    photograph, boxes, scores = (
        found[key].to(device).float() for key in ("photograph", "boxes", "scores")
    )
    labels = found["labels"].to(device)

    keep = ops.batched_nms(boxes, scores, labels, 0.5, score_threshold=LEAST_SCORE)
    crops = ops.roi_align(photograph[None], [boxes[keep]], CROP, aligned=True)

    candidates = boxes[scores > LEAST_SCORE]
    titles = [f"{found['names'][int(labels[i])]} {scores[i]:.2f}" for i in keep]
    draw(photograph, candidates, boxes[keep], crops, titles).save(arguments.output)
    print(f"{len(candidates)} of {len(boxes)} candidates score above {LEAST_SCORE}.")
    print(f"NMS kept {len(keep)}: {', '.join(titles)}.\nWrote {arguments.output}")


if __name__ == "__main__":
    main()
