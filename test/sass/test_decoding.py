"""sonde must decode every instruction of the chains and the loops as nvdisasm does.

The table of opcodes is made from invented encodings, so none of this code went into it. nvdisasm's
life ranges say which registers each instruction writes and reads."""

import re
import shutil
import subprocess
from collections import Counter
from typing import NamedTuple

from chains import module_of_chains
from compiled import for_each_architecture
from loops import module_of_loops

NVDISASM = shutil.which("nvdisasm")
# The first location of each kind, as agent/sass/decode.h numbers them, and nvdisasm's heading.
FIRST_LOCATIONS = {"UP": 520, "P": 512, "UR": 256, "R": 0}
HEADINGS = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}
TRUE = 529
INSTRUCTION = re.compile(r"\s*/\*\w+\*/\s+(?:@(\S+)\s+)?([^\s;]+)\s*(.*?)\s*;")
REGISTER = re.compile(r"(?<![\w$.])U?[RP]\d+\b")
# These are not in the encoding. sonde marks one form of wgmma, and both name some uses of IMAD.
OWN_MODIFIERS = re.compile(r"\.[RT]S$|(?<=^IMAD)\.(MOV|IADD|SHL)")
# The table lacks a modifier of each of these, has one too many, or has them in another order. For
# conversions to and from FP4, FP6 and E8, that means that sonde cannot tell those types apart.
MISSPELLED = re.compile(
    r"CCTL\.IVALL|WARPGROUP\.DEPBAR|UBLKRED|LEA\.HI\.X\.SX32|F2FP.*\.(E2M[13]|E3M2|E8)\."
    r"|MUFU\.EX2\.F16x2"
)
MISSPELLED_BEFORE_SM_90 = re.compile(r"BAR\.(ARV|RED)|BPT|F2FP")
# The table lacks these forms, so sonde must say that it does not know their opcodes.
UNKNOWN_BEFORE_SM_90 = re.compile(r"ATOMS\.(ARRIVE|POPC)|TEX\.B\.LL")


class Disassembled(NamedTuple):
    guard: str
    name: str
    operands: str
    writes: set
    reads: set


def columns_of(heading_lines):
    """Maps each position in a line of life ranges to its register. The heading has a line of kinds,
    and then the digits of each register's number, from top to bottom."""
    kinds, *digit_lines = heading_lines
    columns = {}
    for cell in re.finditer(r"[^|]+", kinds):
        for position in range(*cell.span()):
            digits = "".join(line[position] for line in digit_lines).strip()
            if digits.isdigit() and cell[0].strip() in HEADINGS:
                columns[position] = f"{HEADINGS[cell[0].strip()]}{int(digits)}"
    return columns


def parse_kernel(text):
    """The kernel's instructions, and the index that each label stands for."""
    lines = [line.rpartition("//") for line in text.splitlines() if "// |" in line]
    columns = columns_of([ranges for code, _, ranges in lines if not code.strip()])
    instructions, labels = [], {}
    for line in text.splitlines():
        code, _, ranges = line.partition("//")
        if code.strip().endswith(":"):
            labels[code.strip()[:-1]] = len(instructions)
        if match := INSTRUCTION.match(code):
            marks = [(columns.get(mark.start()), mark[0]) for mark in re.finditer("[v^x]", ranges)]
            writes = {register for register, mark in marks if register and mark != "v"}
            reads = {register for register, mark in marks if register and mark != "^"}
            instructions.append(Disassembled(*match.groups(""), writes, reads))
    return instructions, labels


def disassemble(cubin):
    command = [NVDISASM, "--print-code", "--print-life-ranges", "--life-range-mode=narrow", cubin]
    parts = re.split(r"//-+ \.text\.(\w+)", subprocess.check_output(command, text=True))
    return {name: parse_kernel(text) for name, text in zip(parts[1::2], parts[2::2])}


def register_name(location):
    if location == TRUE:
        return "PT"
    return next(f"{kind}{location - at}" for kind, at in FIRST_LOCATIONS.items() if location >= at)


def registers_in(spans):
    return {register_name(first + i) for first, count in spans for i in range(count)}


def expected_conditions(theirs):
    """Its guard, and for a branch any predicates among its operands too."""
    predicates = [theirs.guard]
    if re.match(r"BRA|EXIT|CALL|RET", theirs.name):
        predicates += re.findall(r"!?\bU?P[\dT]\b", theirs.operands)
    return {each.replace("UPT", "PT") for each in predicates} - {"", "PT", "UPT"}


def differences(ours, theirs, labels, architecture):
    """Yields each aspect in which sonde's reading of an instruction is not nvdisasm's."""
    name, their_name = OWN_MODIFIERS.sub("", ours["name"]), OWN_MODIFIERS.sub("", theirs.name)
    is_old = architecture < 90
    if is_old and name.startswith("OPCODE_") and UNKNOWN_BEFORE_SM_90.match(their_name):
        return
    is_misspelled = (
        MISSPELLED.match(their_name) or is_old and MISSPELLED_BEFORE_SM_90.match(their_name)
    )
    if name.split(".")[0] != their_name.split(".")[0]:
        yield "mnemonic"
        return
    if name != their_name and not is_misspelled:
        yield "modifiers"
    conditions = {"!" * negated + register_name(at) for at, negated in ours["conditions"]}
    if conditions != expected_conditions(theirs):
        yield "conditions"
    if ours["reads_timer"] != bool(re.search("SR_(CLOCK|GLOBALTIMER)", theirs.operands)):
        yield "timer"
    # sonde takes a warp to be converged, so it never follows BRA.DIV.
    if re.match(r"BRA(?!.*\.DIV)|CALL\.REL", name):
        label = re.search(r"`\((.*)\)", theirs.operands)
        if ours["target"] != labels[label[1]]:
            yield "target"
    # The life ranges of these include all that the called function may use.
    if re.match("CALL|RET", name):
        return
    writes, reads = registers_in(ours["writes"]), registers_in(ours["reads"])
    reads |= {each.lstrip("!") for each in conditions} - {"PT"}
    has_life_ranges = theirs.writes or theirs.reads
    # nvdisasm takes the predicate of LDGSTS for a result, and omits unused parts of wide loads.
    is_wide_load = name.endswith(".256") or name.startswith("TEX")
    is_partial = is_wide_load and writes >= theirs.writes or name.startswith("LDGSTS")
    if has_life_ranges and writes != theirs.writes and not is_partial:
        yield "destinations"
    # sonde lists only some sources. To miss one can only make it doubt that a chain is dependent,
    # but to invent one could pass a chain that is not.
    named = set(REGISTER.findall(f"{theirs.guard} {theirs.operands}"))
    if has_life_ranges and not reads <= theirs.reads | named:
        yield "sources"


def compare(module):
    """How many instructions there are, how many differ in each aspect, and examples of those."""
    counts, examples = Counter(), {}
    disassembled = disassemble(module.cubin)
    for kernel, decoded in module.decode().items():
        instructions, labels = disassembled[kernel]
        assert len(instructions) <= len(decoded) < len(instructions) + 16
        for ours, theirs in zip(decoded, instructions):
            counts["instructions"] += 1
            for aspect in differences(ours, theirs, labels, module.architecture):
                counts[aspect] += 1
                examples.setdefault((aspect, theirs.name), (kernel, theirs, ours))
    return counts, examples


class Decoding:
    def check(self, module):
        if not NVDISASM:
            self.skipTest("nvdisasm is not on the PATH")
        counts, examples = compare(module(self.architecture))
        self.assertGreater(counts["instructions"], 10_000)
        self.assertFalse(examples, "".join(f"\n{key}: {each}" for key, each in examples.items()))

    def test_chains_agree_with_nvdisasm(self):
        self.check(module_of_chains)

    def test_loops_agree_with_nvdisasm(self):
        self.check(module_of_loops)


for_each_architecture(Decoding, globals())
