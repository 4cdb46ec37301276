"""Checks memoization against a simulation in PyTorch.

python3 test/PyTorch/memoization.py --stan build/bin/stan --device cuda --jobs 8
"""

import argparse
import sys

import guards


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", required=True, help="the stan binary")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--lowering", choices=["auto", "warp", "tile", "select"], default="auto")
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    parser.add_argument("--only", default="", metavar="REGEX", help="of the cases' names")
    options = parser.parse_args()

    return guards.run(options)


if __name__ == "__main__":
    sys.exit(main())
