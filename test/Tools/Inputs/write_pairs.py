"""Prints every word of up to four letters, a tab, and its letters' names in reverse."""

import itertools
import sys

NAMES = {"a": "ay", "é": "<b>e", "c": "see", "d": "dee"}

sys.stdout.reconfigure(encoding="utf-8")
for length in range(1, 5):
    for word in itertools.product(NAMES, repeat=length):
        print("".join(word), " ".join(NAMES[letter] for letter in reversed(word)), sep="\t")
