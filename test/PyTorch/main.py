"""Checks STAN against PyTorch and ONNX Runtime.

python3 test/PyTorch/main.py --stan build/bin/stan --device cuda --seeds 0 1 2
"""

import argparse
import sys

import parity


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", required=True, help="the stan binary")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--vision", action="store_true", help="add ResNet-18 and MobileNetV2")
    parser.add_argument("--keep", metavar="DIR", help="leave the models and runs here")
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the cases' names")
    options = parser.parse_args()

    return parity.run(options)


if __name__ == "__main__":
    sys.exit(main())
