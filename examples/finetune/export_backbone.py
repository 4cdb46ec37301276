#!/usr/bin/env python3
"""Write a pretrained timm model as ONNX. Needs torch, timm, onnx and onnxscript."""

import argparse

import timm
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="on Hugging Face, such as timm/resnet18.a1_in1k")
    parser.add_argument("out", help="such as resnet18.onnx")
    parser.add_argument("--size", type=int, default=224, help="of the images' sides (224)")
    arguments = parser.parse_args()

    net = timm.create_model(f"hf_hub:{arguments.name}", pretrained=True).eval()
    images = torch.zeros(2, 3, arguments.size, arguments.size)
    # Optimising would fold the norms away, and rename the weights that --freeze goes by.
    torch.onnx.export(net, (images,), arguments.out, optimize=False, external_data=False)


if __name__ == "__main__":
    main()
