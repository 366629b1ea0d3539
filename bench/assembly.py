"""Finds the instructions of x86 assembly that handle one element at a time."""

import re
from collections import Counter

GATHER = r"vp?(gather|scatter)\w+"
ONE_LANE = r"v?(pinsr[bwdq]|pextr[bwdq]|insertps|extractps)"
#: What a scalar loop would need to convert or scale an element.
SCALAR_ARITHMETIC = r"v?(cvtu?si2ss|cvtt?ss2u?si|mulss|subss|addss|fn?m(add|sub)\d+ss)\w*"


def count(pattern: str, assembly: str) -> Counter[str]:
    """How often each mnemonic that matches occurs."""
    return Counter(
        filter(re.compile(pattern).fullmatch, re.findall(r"^\s+([a-z]\w*)", assembly, re.MULTILINE))
    )
