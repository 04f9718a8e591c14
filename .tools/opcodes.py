"""Prints templates/sass/opcodes.json, by asking nvdisasm what made-up instructions mean.

    python3 .tools/opcodes.py [NVDISASM] > templates/sass/opcodes.json

An instruction is 128 bits. Its low 12 bits, with bit 91, are the opcode. For each opcode that
nvdisasm knows, this finds its mnemonic, which of the usual operand slots it uses, and which bits
spell its modifiers. Bits whose effects on the modifiers depend on each other form one field, and
every value of each field is then looked up.
"""

import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

# The suffix "a" makes nvdisasm accept the instructions that only that architecture has.
ARCHITECTURES = ["75", "80", "86", "87", "88", "89", "90a", "100a", "103a", "110a", "120a", "121a"]
UNIFORM_BIT = 91
# No guard predicate, a stall of one cycle and no scoreboard.
PLAIN = 7 << 12 | 1 << 105 | 0x3F << 110
# Each slot holds a number of its own, so that the disassembly shows which slots are used.
REGISTER_SLOTS = {"d": (16, 16), "a": (24, 24), "b": (32, 32), "c": (64, 40)}
PREDICATE_SLOTS = {"g": (12, 5), "p": (81, 1), "q": (84, 2), "s": (87, 3)}
REGISTERS = sum(number << bit for bit, number in REGISTER_SLOTS.values())
MODIFIER_BITS = [bit for bit in [*range(32, 105), *range(122, 126)] if bit != UNIFORM_BIT]
WIDEST_FIELD = 11
# Conversions are recognised only with valid types, whose sizes stand in bits 75 to 76 and 84 to 85.
FIRST_TRIES = [0, 0x1FF << 81, *(to << 75 | of << 84 for to in (1, 2, 3) for of in (1, 2, 3))]
# Only some pairs of types are legal in a conversion, so the bits of both are looked up together.
TYPE_BITS = {
    **dict.fromkeys(["F2F", "F2I", "I2F", "FRND"], frozenset({72, 74, 75, 76, 84, 85, 86})),
    "F2FP": frozenset({73, 74, 76, 78, 86, 87, 88, 89, 90}),
    "UTCHMMA": frozenset({62, 63, 72, 73}),
}
RANDOM_TRIES = 400
# nvdisasm adds these to IMAD for certain operands. They are not in the encoding.
ALIASES = {"IMAD.MOV", "IMAD.IADD", "IMAD.SHL"}
# These share their opcodes with UTCHMMA, and differ from it in some modifier bits. The table gives
# each as a modifier that starts with "=", which replaces the mnemonic.
TENSOR_MEMORY_PRODUCTS = {"UTCIMMA", "UTCQMMA", "UTCOMMA"}
# Only graphics shaders use these, and nvdisasm gives a wrong address for some of their errors.
GRAPHICS = {"AL2P", "ALD", "AST", "IPA", "ISBERD", "ISBEWR", "LDTRAM", "OUT", "PIXLD"}

Tokens = tuple[str, ...]
Field = tuple[tuple[int, ...], tuple[tuple[int, str], ...]]


@dataclass
class Opcode:
    code: int
    mnemonic: str
    seed: int  # an encoding of it whose modifiers are all valid
    tokens: Tokens  # the seed's modifiers
    operands: set[str] = field(default_factory=set)
    bits: list[int] = field(default_factory=list)
    groups: list[list[int]] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)


class Disassembler:
    def __init__(self, program: str, architecture: str) -> None:
        self.command = [program, "--binary", f"SM{architecture}", "--no-dataflow"]
        self.texts: dict[int, str] = {}
        self.unknown: set[int] = set()

    def run(self, words: list[int]) -> subprocess.CompletedProcess[str]:
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"".join(word.to_bytes(16, "little") for word in words))
            file.flush()
            return subprocess.run(
                [*self.command, file.name], capture_output=True, text=True, check=False
            )

    def learn(self, wanted: list[int]) -> None:
        """nvdisasm prints nothing while any word is illegal, but names all such words."""
        words = list(dict.fromkeys(word for word in wanted if word not in self.texts))
        while words:
            result = self.run(words)
            errors = re.findall(r"(.*) at address 0x(\w+)", result.stderr)
            for message, address in errors:
                if "Unrecognized operation" in message:
                    self.unknown.add(words[int(address, 16) // 16])
            if not errors and result.returncode == 0:
                for address, text in re.findall(r"/\*(\w{4,})\*/\s+(.*?)\s*;", result.stdout):
                    self.texts[words[int(address, 16) // 16]] = text
                return
            if not errors:
                break
            illegal = {int(address, 16) // 16 for _, address in errors}
            words = [word for index, word in enumerate(words) if index not in illegal]
        # It failed without naming a word, so the culprit is found by halving.
        if len(words) > 1:
            self.learn(words[: len(words) // 2])
            self.learn(words[len(words) // 2 :])

    def name(self, word: int) -> list[str]:
        """The mnemonic and its modifiers; empty for an illegal word."""
        if word not in self.texts:
            return []
        mnemonic, *tokens = re.sub(r"^@\S+\s+", "", self.texts[word]).split()[0].split(".")
        if mnemonic in TENSOR_MEMORY_PRODUCTS:
            return ["UTCHMMA", f"={mnemonic}", *tokens]
        return [mnemonic, *(token for token in tokens if f"{mnemonic}.{token}" not in ALIASES)]

    def tokens(self, opcode: Opcode, word: int) -> Tokens | None:
        name = self.name(word)
        return tuple(name[1:]) if name[:1] == [opcode.mnemonic] else None


def flaws(tokens: Tokens | list[str]) -> int:
    return sum(token.startswith(("INVALID", "???")) for token in tokens)


def with_bits(word: int, bits: list[int], value: int) -> int:
    for index, bit in enumerate(bits):
        word = word & ~(1 << bit) | (value >> index & 1) << bit
    return word


def bare(code: int) -> int:
    return PLAIN | REGISTERS | code & 0xFFF | (code >> 12) << UNIFORM_BIT


def find_opcodes(disassembler: Disassembler) -> list[Opcode]:
    """Tries plain encodings first, and then random modifiers, for one that is wholly valid."""
    disassembler.learn([bare(code) | extra for code in range(1 << 13) for extra in FIRST_TRIES])
    codes = [
        code
        for code in range(1 << 13)
        if any(bare(code) | extra not in disassembler.unknown for extra in FIRST_TRIES)
    ]
    draw = random.Random(1)
    backgrounds = list(FIRST_TRIES)
    for _ in range(RANDOM_TRIES):
        bits = [bit for bit in MODIFIER_BITS if 72 <= bit < 105 and draw.random() < 0.15]
        backgrounds.append(sum(1 << bit for bit in bits))

    def best(code: int) -> int | None:
        words = [bare(code) | extra for extra in backgrounds]
        legal = [word for word in words if disassembler.name(word)]
        return min(legal, key=lambda word: flaws(disassembler.name(word)), default=None)

    def is_hard(code: int) -> bool:
        word = best(code)
        return word is None or flaws(disassembler.name(word)) > 0

    disassembler.learn(
        [bare(code) | extra for code in filter(is_hard, codes) for extra in backgrounds]
    )
    opcodes = []
    for code in codes:
        seed = best(code)
        if seed is not None and disassembler.name(seed)[0] not in GRAPHICS:
            mnemonic, *tokens = disassembler.name(seed)
            opcodes.append(Opcode(code, mnemonic, seed, tuple(tokens)))
    return opcodes


def operands_in(text: str) -> set[str]:
    """Such as "d" or "Ua" for a register, and "a[" for one that gives an address."""
    found = set()
    for slot, (_, number) in REGISTER_SLOTS.items():
        match = re.search(rf"(\[[^\]]*?)?(U?)R{number}\b", text)
        if match:
            found.add(match[2] + slot + ("[" if match[1] else ""))
    return found


def predicates_in(text: str) -> set[str]:
    found = set()
    for slot, (_, number) in PREDICATE_SLOTS.items():
        match = re.search(rf"(?<![\w.])(U?)P{number}\b", text)
        if match:
            found.add(match[1] + slot)
    return found


def predicate_trials(opcode: Opcode) -> list[int]:
    return [
        with_bits(opcode.seed, [bit, bit + 1, bit + 2], number)
        for bit, number in PREDICATE_SLOTS.values()
    ]


def find_bits_and_operands(disassembler: Disassembler, opcodes: list[Opcode]) -> None:
    disassembler.learn([each.seed ^ 1 << bit for each in opcodes for bit in MODIFIER_BITS])
    disassembler.learn([word for each in opcodes for word in predicate_trials(each)])
    for opcode in opcodes:
        opcode.operands = operands_in(disassembler.texts[opcode.seed])
        for slot, word in zip(PREDICATE_SLOTS, predicate_trials(opcode)):
            seen = predicates_in(disassembler.texts.get(word, ""))
            opcode.operands |= seen & {slot, "U" + slot}
        for bit in MODIFIER_BITS:
            word = opcode.seed ^ 1 << bit
            tokens = disassembler.tokens(opcode, word)
            if tokens != opcode.tokens and (tokens is not None or bit >= 72):
                opcode.bits.append(bit)
            # A modifier may bring in an operand, as .HI does for LEA.
            if tokens is not None and bit >= 72:
                used = {name.strip("U[") for name in opcode.operands}
                seen = operands_in(disassembler.texts[word])
                opcode.operands |= {name for name in seen if name.strip("U[") not in used}


def are_linked(disassembler: Disassembler, opcode: Opcode, first: int, second: int) -> bool:
    def change(bits: int) -> set[str] | None:
        tokens = disassembler.tokens(opcode, opcode.seed ^ bits)
        return None if tokens is None else set(tokens) ^ set(opcode.tokens)

    one, other, both = change(1 << first), change(1 << second), change(1 << first | 1 << second)
    if one is None or other is None:
        return both is not None
    return both is not None and (bool(one & other) or both != one | other)


def group_bits(disassembler: Disassembler, opcodes: list[Opcode]) -> None:
    """A bit that does nothing alone may matter beside another, so neighbours are tried too."""
    candidates = {}
    for opcode in opcodes:
        near = {bit + step for bit in opcode.bits for step in (-2, -1, 0, 1, 2)}
        extra = {bit for bit in near if bit >= 72} & set(MODIFIER_BITS)
        candidates[opcode.code] = sorted(extra | set(opcode.bits))
    pairs = {each.code: list(itertools.combinations(candidates[each.code], 2)) for each in opcodes}
    disassembler.learn(
        [each.seed ^ 1 << one ^ 1 << other for each in opcodes for one, other in pairs[each.code]]
    )
    for opcode in opcodes:
        group_of = {bit: {bit} for bit in candidates[opcode.code]}
        type_bits = set(TYPE_BITS.get(opcode.mnemonic, ()))
        group_of.update(dict.fromkeys(type_bits, type_bits))
        # Close bits are joined first, in case that a field would grow too wide to be listed.
        for first, second in sorted(pairs[opcode.code], key=lambda pair: pair[1] - pair[0]):
            merged = group_of[first] | group_of[second]
            if len(merged) <= WIDEST_FIELD and are_linked(disassembler, opcode, first, second):
                group_of.update(dict.fromkeys(merged, merged))
        groups = {tuple(sorted(group)) for group in group_of.values()}
        opcode.groups = [list(group) for group in sorted(groups) if set(group) & set(opcode.bits)]


def name_fields(disassembler: Disassembler, opcode: Opcode) -> None:
    """Each field names the modifiers that come and go with it; one with no bits names the rest."""
    placed: list[tuple[float, Field]] = []
    varying: set[str] = set()
    for bits in opcode.groups:
        spelled = {}
        for value in range(1 << len(bits)):
            tokens = disassembler.tokens(opcode, with_bits(opcode.seed, bits, value))
            if tokens is not None and flaws(tokens) <= flaws(opcode.tokens):
                spelled[value] = [token for token in tokens if not flaws([token])]
        # The order of a conversion's types gives its direction, so they stay in one field.
        holds_types = bool(TYPE_BITS.get(opcode.mnemonic, frozenset()) & set(bits))
        common = [
            token
            for token in set(opcode.tokens)
            if not (holds_types and re.search(r"\d", token))
            for _ in range(min(tokens.count(token) for tokens in spelled.values()))
        ]
        names, places = {}, []
        for value, whole in spelled.items():
            own = list(whole)
            for token in common:
                own.remove(token)
            if own:
                names[value] = ".".join(own)
                places.append((whole.index(own[0]) + 0.5) / len(whole))
                varying.update(own)
        if names:
            placed.append((sum(places) / len(places), (tuple(bits), tuple(names.items()))))
    for index, token in enumerate(opcode.tokens):
        if token not in varying and not flaws([token]):
            placed.append(((index + 0.5) / len(opcode.tokens), ((), ((0, token),))))
    opcode.fields = [each for _, each in sorted(placed)]


def order_fields(disassembler: Disassembler, opcodes: list[Opcode]) -> None:
    """Sorts the fields by how nvdisasm orders their modifiers when two of them are set at once."""

    def trial(opcode: Opcode, pair: tuple[Field, Field]) -> int:
        word = opcode.seed
        for bits, names in pair:
            word = with_bits(word, list(bits), names[0][0])
        return word

    pairs = {each.code: list(itertools.combinations(each.fields, 2)) for each in opcodes}
    disassembler.learn([trial(each, pair) for each in opcodes for pair in pairs[each.code]])
    for opcode in opcodes:
        earlier: dict[Field, set[Field]] = {each: set() for each in opcode.fields}
        for first, second in pairs[opcode.code]:
            tokens = disassembler.tokens(opcode, trial(opcode, (first, second))) or ()
            one, other = (names[0][1].split(".")[0] for _, names in (first, second))
            if one in tokens and other in tokens and tokens.index(one) > tokens.index(other):
                earlier[first].add(second)
            elif one in tokens and other in tokens:
                earlier[second].add(first)
        left, opcode.fields = opcode.fields, []
        while left:
            ready = [each for each in left if not earlier[each] & set(left)] or left
            opcode.fields.append(ready[0])
            left.remove(ready[0])


def study(program: str, architecture: str) -> list[Opcode]:
    disassembler = Disassembler(program, architecture)
    opcodes = find_opcodes(disassembler)
    find_bits_and_operands(disassembler, opcodes)
    group_bits(disassembler, opcodes)
    disassembler.learn(
        [
            with_bits(opcode.seed, bits, value)
            for opcode in opcodes
            for bits in opcode.groups
            for value in range(1 << len(bits))
        ]
    )
    for opcode in opcodes:
        name_fields(disassembler, opcode)
    order_fields(disassembler, opcodes)
    print(f"sm_{architecture}: {len(opcodes)} opcodes", file=sys.stderr)
    return opcodes


def print_table(program: str, studied: dict[int, list[Opcode]]) -> None:
    """Fields and rows that several architectures share are listed once."""
    fields: dict[Field, int] = {}
    rows: dict[tuple[str, int, str, tuple[int, ...]], list[int]] = defaultdict(list)
    for architecture, opcodes in studied.items():
        for opcode in opcodes:
            indices = tuple(fields.setdefault(each, len(fields)) for each in opcode.fields)
            operands = " ".join(sorted(opcode.operands, key=lambda name: name.strip("U[")))
            rows[opcode.mnemonic, opcode.code, operands, indices].append(architecture)
    banner = subprocess.check_output([program, "--version"], text=True)
    about = f"Made by .tools/opcodes.py with nvdisasm {re.findall(r'V([0-9.]+)', banner)[-1]}."

    def lines(items: list[list[object]]) -> str:
        return ",\n".join(json.dumps(item, separators=(",", ":")) for item in items)

    print(f'{{"about": "{about}",\n"architectures": {list(studied)},\n"fields": [')
    print(lines([[bits, dict(names)] for bits, names in fields]))
    print('],\n"opcodes": [')
    print(lines([[*row, architectures] for row, architectures in sorted(rows.items())]))
    print("]}")


def main(program: str = "nvdisasm") -> None:
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda architecture: study(program, architecture), ARCHITECTURES)
        numbers = [int(architecture.rstrip("a")) for architecture in ARCHITECTURES]
        print_table(program, dict(zip(numbers, results)))


if __name__ == "__main__":
    main(*sys.argv[1:])
