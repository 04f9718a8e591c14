"""PTX instructions that a model might time, each in a dependent chain.

In a step, $x, $y and $z are 32-bit integers, $f, $g and $h floats, $d, $e and $k doubles, $l, $m
and $n 64-bit integers, and $s, $t and $u 16-bit words. All come from memory, so that the compiler
can predict none. $w is a 64-bit argument, which all threads share. `p` is a predicate, and `a`, `b`
and `c` are 32-bit temporaries."""

import re
from dataclasses import dataclass

from compiled import Module

UNROLL = 24
TRIPS = 4
VARIABLES = {
    "xyz": ("u32", "r"),
    "fgh": ("float", "f"),
    "dek": ("double", "d"),
    "lmn": ("u64", "l"),
    "stu": ("unsigned short", "h"),
}


@dataclass
class Chain:
    step: str
    declared: list  # what a manifest would name; if it is empty, the code is only decoded
    architectures: range = range(75, 1000)
    is_dependent: bool = True  # each instruction reads the result of the one before
    rotates: str = ""  # two variables that swap places after each step

    def body(self):
        used = list(dict.fromkeys(re.findall(r"\$([a-z])", self.step) + list(self.rotates)))
        lines, results, operands = [], [], []
        for letters, (kind, constraint) in VARIABLES.items():
            for name in filter(letters.__contains__, used):
                place = f"(({kind} *)data)[threadIdx.x + {32 * used.index(name)}]"
                lines.append(f"{kind} {name} = {place};")
                results.append(f"{place} = {name};")
                operands.append((name, f'"+{constraint}"({name})'))
        text = self.step
        for number, name in enumerate([name for name, _ in operands] + ["w"]):
            text = text.replace(f"${name}", f"%{number}")
        outputs = ", ".join(operand for _, operand in operands)
        swap = "{{ auto was = {0}; {0} = {1}; {1} = was; }}".format(*self.rotates or "xx")
        return f"""{" ".join(lines)}
            SondeTimer timer;
            timer.start();
            #pragma unroll 1
            for (u32 left = steps / {UNROLL}; left; left--) {{
                #pragma unroll
                for (int i = 0; i < {UNROLL}; i++) {{
                    asm volatile("{{ .reg .pred p; .reg .b32 a, b, c; {text}; }}"
                                 : {outputs} : "l"(wide_steps) : "memory");
                    {swap if self.rotates else ""}
                }}
            }}
            timer.stop();
            timer.report(job, blockIdx.x);
            {" ".join(results)}"""


CHAINS = []


def add(names, operands, since=75, until=999, **options):
    """Adds a chain of one instruction for each of the names."""
    for name in names.split():
        CHAINS.append(Chain(f"{name} {operands}", [name], range(since, until + 1), **options))


def add_sequence(step, since=75, until=999, declared=None, **options):
    """Adds a chain of several instructions. All are declared, unless `declared` says which."""
    names = [part.split()[0] for part in step.split(";") if not part.strip().startswith(".reg")]
    chosen = names if declared is None else declared.split()
    CHAINS.append(Chain(step, chosen, range(since, until + 1), **options))


def add_undeclared(step, since=75, until=999):
    add_sequence(step, since, until, declared="")


# 32-bit integers. The compiler fuses two adds, minima or logic operations on one register, so those
# chains use both of the last two results.
add("add.u32 sub.s32 min.u32 max.s32 add.sat.s32", "$x, $x, $y", rotates="xy")
add("lop3.b32", "$x, $x, $y, $z, 0xe8", rotates="xy")
add("mul.lo.u32 mul.hi.u32 mul.hi.s32 mul24.lo.u32 mul24.hi.s32", "$x, $x, $y")
add("shl.b32 shr.u32 shr.s32 div.u32 rem.s32", "$x, $x, $y")
add("bmsk.clamp.b32 szext.wrap.s32 szext.clamp.u32", "$x, $x, $y")
add("mad.lo.s32 mad.hi.u32 mad24.lo.u32 sad.u32 prmt.b32 prmt.b32.f4e", "$x, $x, $y, $z")
add("dp4a.u32.u32 dp4a.s32.u32 dp2a.lo.s32.s32 dp2a.hi.u32.u32", "$x, $x, $y, $z")
add("shf.l.wrap.b32 shf.r.clamp.b32 bfe.u32 bfe.s32 fns.b32", "$x, $x, $y, $z")
add("bfi.b32", "$x, $x, $y, $z, 8")
add("popc.b32 clz.b32 brev.b32 bfind.u32 bfind.shiftamt.s32 abs.s32 cnot.b32", "$x, $x")
add("vabsdiff4.u32.u32.u32.add vabsdiff4.u32.u32.u32 vadd4.u32.u32.u32", "$x, $x, $y, $z")
add("vadd2.u32.u32.u32 vmin4.s32.s32.s32 vabsdiff.u32.u32.u32.add", "$x, $x, $y, $z")
add("vadd.u32.u32.u32.sat vabsdiff.s32.s32.s32", "$x, $x, $y")
add("add.s16x2 min.s16x2 max.u16x2 max.relu.s32", "$x, $x, $y", 90, rotates="xy")
add("cvt.pack.sat.u16.s32", "$x, $x, $y")
add("cvt.pack.sat.s8.s32.b32", "$x, $x, $y, $z")
add_sequence("neg.s32 $x, $x; popc.b32 $x, $x")
for logic in ("and.b32 $x, $x, $y", "or.b32 $x, $x, $y", "xor.b32 $x, $x, $y", "not.b32 $x, $x"):
    add_sequence(f"{logic}; brev.b32 $x, $x")
add_sequence("setp.lt.u32 p, $x, $y; selp.b32 $x, $z, $y, p")
add_sequence("add.s32 a, $x, $y; max.s32 $x, a, $z", 90, 103, "VIADDMNMX")
add_sequence("max.s32 a, $x, $y; max.s32 $x, a, $z", 90, 103, "VIMNMX3", rotates="xy")
add_undeclared("slct.u32.s32 $x, $y, $z, $x")
add_undeclared("set.lt.u32.u32 $x, $x, $y")
add_undeclared("add.cc.u32 $x, $x, $z; addc.cc.u32 $y, $y, $x; addc.u32 $z, $z, $y")
add_undeclared("mad.lo.cc.u32 $x, $y, $z, $x; madc.hi.u32 $y, $x, $z, $y")
add_undeclared("cvt.sat.s8.s32 $x, $x; cvt.sat.u16.s32 $y, $x; add.u32 $x, $x, $y")
add_undeclared("mul.lo.u16 $s, $s, $t; div.u16 $s, $s, $u; min.s16 $s, $s, $t")

# 64-bit integers.
add("add.u64 sub.s64 min.u64 max.s64", "$l, $l, $m", rotates="lm")
add("mul.lo.u64 mul.hi.u64 div.u64 div.s64 rem.u64", "$l, $l, $m")
add("mad.lo.u64", "$l, $l, $m, $n")
add("shl.b64 shr.u64 shr.s64", "$l, $l, $x")
add("brev.b64 abs.s64", "$l, $l")
add_sequence("cvt.u32.u64 a, $l; mad.wide.u32 $l, a, $x, $m", declared="mad.wide.u32")
add_sequence("cvt.u32.u64 a, $l; mad.wide.s32 $l, a, $x, $l", declared="mad.wide.s32")
for count in ("popc.b64", "clz.b64", "bfind.u64"):
    add_sequence(f"{count} a, $l; mov.b64 $l, {{a, a}}", declared=count)
add_undeclared("setp.lt.s64 p, $l, $m; selp.b64 $l, $n, $m, p; xor.b64 $m, $m, $l")

# FP32.
add("add.f32 sub.rn.f32 add.rz.ftz.sat.f32 mul.f32 mul.rm.f32", "$f, $f, $g")
add("div.approx.f32 div.approx.ftz.f32 div.full.f32 div.rn.f32", "$f, $f, $g")
add("min.f32 max.ftz.f32 copysign.f32", "$f, $f, $g", rotates="fg")
add("max.NaN.f32", "$f, $f, $g", 80, rotates="fg")
add("min.xorsign.abs.f32", "$f, $f, $g", 86, rotates="fg")
add("fma.rn.f32 fma.rp.ftz.sat.f32 mad.rn.f32", "$f, $f, $g, $h")
for function in ("sin", "cos", "ex2", "lg2", "rcp", "sqrt", "rsqrt"):
    add(f"{function}.approx.f32 {function}.approx.ftz.f32", "$f, $f")
add("tanh.approx.f32 rcp.rn.f32 sqrt.rn.f32 sqrt.rz.ftz.f32", "$f, $f")
for sign in ("abs.f32", "neg.f32"):
    add_sequence(f"{sign} $f, $f; mov.b32 a, $f; brev.b32 $f, a", declared=f"{sign} brev.b32")
add_sequence("setp.gtu.f32 p, $f, $g; selp.f32 $f, $g, $h, p")
add_undeclared("testp.finite.f32 p, $f; selp.f32 $f, $g, $h, p; set.le.f32.f32 $g, $f, $h")
add("fma.rn.f32x2", "$l, $l, $m, $n", 100, 110)
add("add.f32x2 mul.f32x2", "$l, $l, $m", 100, 110)

# FP64.
add("add.f64 sub.rz.f64 mul.f64 div.rn.f64", "$d, $d, $e")
add("min.f64", "$d, $d, $e", rotates="de")
add("fma.rn.f64 mad.rn.f64", "$d, $d, $e, $k")
add("sqrt.rn.f64 rcp.rn.f64 rsqrt.approx.f64 rcp.approx.ftz.f64 rsqrt.approx.ftz.f64", "$d, $d")
add_sequence("setp.lt.f64 p, $d, $e; selp.f64 $d, $k, $e, p")
add_undeclared("abs.f64 $d, $d; copysign.f64 $d, $e, $d; neg.f64 $e, $d")

# FP16 and BF16.
add("add.f16x2 sub.f16x2 mul.f16x2 add.sat.f16x2", "$x, $x, $y")
add("add.f16 mul.f16", "$s, $s, $t")
add("fma.rn.f16", "$s, $s, $t, $u")
add("fma.rn.f16x2 fma.rn.ftz.sat.f16x2", "$x, $x, $y, $z")
add("fma.rn.bf16x2 fma.rn.relu.f16x2", "$x, $x, $y, $z", 80)
add("fma.rn.bf16", "$s, $s, $t, $u", 80)
add("add.bf16x2 mul.bf16x2", "$x, $x, $y", 90)
add("min.f16x2 max.bf16x2", "$x, $x, $y", 80, rotates="xy")
add("ex2.approx.f16 tanh.approx.f16", "$s, $s")
add("ex2.approx.f16x2 tanh.approx.f16x2", "$x, $x")
add("ex2.approx.ftz.bf16 tanh.approx.bf16", "$s, $s", 90)
add_sequence("abs.f16x2 $x, $x; brev.b32 $x, $x")
add_sequence("neg.f16x2 $x, $x; brev.b32 $x, $x")
add_sequence("setp.lt.f16x2 p|_, $x, $y; selp.b32 $x, $y, $z, p")
add_undeclared("set.lt.f16x2.f16x2 $x, $x, $y")

# Conversions.
add("cvt.rni.f32.f32 cvt.rzi.ftz.f32.f32 cvt.rmi.f32.f32", "$f, $f")
add("cvt.rpi.f64.f64", "$d, $d")
add("cvt.rn.f32.s32 cvt.rz.f32.u32 cvt.rzi.s32.f32 cvt.rni.u32.f32", "$x, $x")
add("cvt.rn.f64.s64 cvt.rzi.u64.f64", "$l, $l")
add_sequence("cvt.rn.f64.u32 $d, $x; cvt.rzi.s32.f64 $x, $d")
add_sequence("cvt.rn.f32.u64 $f, $l; cvt.rzi.s64.f32 $l, $f")
add_sequence("cvt.rn.f32.s16 $f, $s; cvt.rni.s16.f32 $s, $f")
add_sequence("cvt.rn.f16.s32 $s, $x; cvt.rzi.s32.f16 $x, $s")
add_sequence("cvt.f64.f32 $d, $x; popc.b64 $x, $l", declared="")
add_sequence("cvt.f64.f32 $d, $f; cvt.rz.f32.f64 $f, $d")
add_sequence("cvt.rn.f16.f32 $s, $f; cvt.f32.f16 $f, $s")
add_sequence("cvt.rn.f16.f64 $s, $d; cvt.f64.f16 $d, $s", declared="")
add_sequence("cvt.rn.bf16.f32 $s, $f; cvt.f32.bf16 $f, $s", 90)
add("cvt.rn.f16x2.f32 cvt.rn.bf16x2.f32 cvt.rz.relu.f16x2.f32", "$x, $x, $y", 80)
add("cvt.rna.tf32.f32", "$x, $x", 80)
add("cvt.rn.tf32.f32", "$x, $x", 90)
for small in ("e4m3x2", "e5m2x2"):
    add_sequence(f"cvt.rn.satfinite.{small}.f32 $s, $x, $y; cvt.rn.f16x2.{small} $x, $s", 89)
    add_sequence(f"cvt.rn.satfinite.relu.{small}.f16x2 $s, $x; cvt.rn.f16x2.{small} $x, $s", 89)
add_sequence("cvt.rn.satfinite.e2m3x2.f32 $s, $x, $y; cvt.rn.f16x2.e3m2x2 $x, $s", 100)
add_sequence("cvt.rz.satfinite.ue8m0x2.f32 $s, $x, $y; cvt.rn.bf16x2.ue8m0x2 $x, $s", 100)
add_undeclared(".reg .b8 q; cvt.rn.satfinite.e2m1x2.f32 q, $x, $y; cvt.rn.f16x2.e2m1x2 $x, q", 100)
add_undeclared("cvt.rni.sat.u8.f32 $x, $f; cvt.rn.f32.u8 $f, $x; cvt.sat.f32.f32 $f, $f")

# Exchanges within a warp.
add("shfl.sync.idx.b32 shfl.sync.bfly.b32 shfl.sync.down.b32", "$x, $x, $y, 31, -1")
add("shfl.sync.up.b32", "$x|p, $x, 1, 0, -1")
add("match.any.sync.b32 match.all.sync.b32", "$x, $x, -1")
add_sequence("match.any.sync.b64 a, $l, -1; mov.b64 $l, {a, a}", declared="")
add("redux.sync.add.u32 redux.sync.min.s32 redux.sync.xor.b32", "$x, $x, -1", 80)
add("redux.sync.max.f32", "$f, $f, -1", 100, 103)
add_sequence("setp.ne.u32 p, $x, $y; vote.sync.ballot.b32 $x, p, -1")
for vote in ("any", "all", "uni"):
    add_sequence(f"setp.ne.u32 p, $x, $y; vote.sync.{vote}.pred p, p, -1; selp.b32 $x, $y, $z, p")
add_sequence("activemask.b32 a; mad.lo.u32 $x, $x, a, a", is_dependent=False)
add_undeclared("elect.sync a|p, -1; selp.b32 $x, $x, a, p; popc.b32 $x, $x", 90)
add_undeclared("shfl.sync.idx.b32 $x, $x, $y, 31, $z; bar.warp.sync $y")
add("movmatrix.sync.aligned.m8n8.trans.b16", "$x, $x")

# Matrix products, chained through the accumulator.
MMA = "mma.sync.aligned"
F4, X4, X2 = "{$f, $g, $h, $x}", "{$z, $z, $z, $z}", "{$z, $z}"
I4 = "{$x, $y, $f, $g}"


def add_product(name, accumulator, a, b, since=75, until=999):
    add(f"{MMA}.{name}", f"{accumulator}, {a}, {b}, {accumulator}", since, until)


add_product("m16n8k8.row.col.f16.f16.f16.f16", "{$x, $y}", X2, "{$z}")
add_product("m16n8k8.row.col.f32.f16.f16.f32", F4, X2, "{$z}")
add_product("m16n8k16.row.col.f16.f16.f16.f16", "{$x, $y}", X4, X2, 80)
add_product("m16n8k16.row.col.f32.f16.f16.f32", F4, X4, X2, 80)
add_product("m16n8k16.row.col.f32.bf16.bf16.f32", F4, X4, X2, 80)
add_product("m16n8k4.row.col.f32.tf32.tf32.f32", F4, X2, "{$z}", 80)
add_product("m16n8k8.row.col.f32.tf32.tf32.f32", F4, X4, X2, 80)
add_product("m8n8k4.row.col.f64.f64.f64.f64", "{$d, $e}", "{$k}", "{$k}", 80)
add_product("m8n8k16.row.col.s32.s8.s8.s32", "{$x, $y}", "{$z}", "{$z}")
add_product("m8n8k32.row.col.satfinite.s32.u4.s4.s32", "{$x, $y}", "{$z}", "{$z}", 75, 89)
add_product("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", "{$x, $y}", "{$z}", "{$z}", 75, 89)
for shape, a, b, since in (
    ("m16n8k16.row.col.s32.u8.s8.s32", X2, "{$z}", 80),
    ("m16n8k32.row.col.s32.s8.s8.s32", X4, X2, 80),
):
    WORDS = "{$x, $y, a, b}"
    CHAINS.append(
        Chain(
            f"mov.b64 {{a, b}}, $l; {MMA}.{shape} {WORDS}, {a}, {b}, {WORDS}; mov.b64 $l, {{a, b}}",
            [f"{MMA}.{shape}"],
            range(since, 1000),
        )
    )
add_product("m16n8k32.row.col.f32.e4m3.e5m2.f32", F4, X4, X2, 89, 89)
add_product("m16n8k32.row.col.f32.e4m3.e4m3.f32", F4, X4, X2, 120)
add_product("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32", F4, X4, X2, 120)
add(
    "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32",
    f"{F4}, {X4}, {X4}, {F4}, $y, 0",
    80,
)
add_undeclared(
    f"{MMA}.m16n8k4.row.col.f64.f64.f64.f64 "
    "{$d, $e, $l, $m}, {$k, $k}, {$k}, {$d, $e, $l, $m}",
    90,
)
add_undeclared(
    f"{MMA}.m8n8k4.row.col.f16.f16.f16.f16 {F4}, {X2}, {X2}, {F4}".replace(F4, "{$x, $y, a, b}")
)
WGMMA = "wgmma.mma_async.sync.aligned"
WGMMA_END = "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0"
for product in (
    f"m64n8k16.f32.f16.f16 {F4}, $w, $w, 1, 1, 1, 0, 0",
    f"m64n8k16.f32.bf16.bf16 {F4}, {X4}, $w, 1, 1, 1, 0",
    "m64n8k16.f16.f16.f16 {$x, $y}, $w, $w, 1, 1, 1, 0, 1",
    f"m64n8k8.f32.tf32.tf32 {F4}, $w, $w, 1, 1, 1",
    f"m64n8k32.f32.e4m3.e5m2 {F4}, $w, $w, 1, 1, 1",
):
    add_sequence(
        f"wgmma.fence.sync.aligned; {WGMMA}.{product}; {WGMMA_END}",
        90,
        90,
        f"{WGMMA}.{product.split()[0]}",
    )

# Loads.
add("ld.volatile.shared.u32 ld.volatile.shared.u8 ld.volatile.shared.s16", "$x, [$x]")
add("ld.shared.u32 ld.local.u32 ld.local.u8 ld.const.u32 ld.const.u16", "$x, [$x]")
add("ld.volatile.shared.v2.u32 ld.local.v2.u32 ld.const.v2.u32", "{$x, $y}, [$x]")
add("ld.volatile.shared.v4.u32 ld.local.v4.u32", "{$x, $y, $z, a}, [$y]")
add("ld.shared::cluster.u32", "$x, [$x]", 90)
LOADS = ["ca", "cg", "cs", "lu", "cv", "nc", "nc.L1::no_allocate", "L1::evict_last", "L2::128B"]
for load in LOADS:
    add(f"ld.global.{load}.u64", "$l, [$l]")
add("ld.volatile.global.u64 ld.relaxed.cta.global.u64 ld.relaxed.sys.global.u64", "$l, [$l]")
add("ld.acquire.gpu.global.u64 ld.acquire.cta.global.u64 ld.acquire.sys.u64", "$l, [$l]")
add("ld.volatile.u64 ld.u64 ldu.global.u64", "$l, [$l]")
add("ld.global.v2.u64 ld.global.nc.v2.u64", "{$l, $m}, [$l+16]")
add("ld.global.v4.u64", "{$l, $m, $n, $d}, [$l]", 100)
add_undeclared("ld.global.s8 $l, [$l]; ld.global.u16 $l, [$l]; ld.global.u32 $l, [$l]")
add_undeclared(
    "createpolicy.fractional.L2::evict_first.b64 $m; ld.global.L2::cache_hint.u64 $l, [$l], $m", 80
)
for matrices, results in (("x1", "{$x}"), ("x2.trans", "{$x, $y}"), ("x4", "{$x, $y, $z, a}")):
    add(f"ldmatrix.sync.aligned.m8n8.{matrices}.shared.b16", f"{results}, [$x]")
add("tex.1d.v4.u32.s32", "{$x, a, b, c}, [$w, {$x}]")
add("tex.2d.v4.u32.s32", "{$x, $y, $z, c}, [$w, {$x, $y}]")
add("tex.2d.v4.f32.f32", "{$f, $g, $h, $x}, [$w, {$f, $g}]")
add("tex.level.2d.v4.f32.f32", "{$f, a, b, c}, [$w, {$f, $g}], $h")
add("tld4.r.2d.v4.f32.f32", "{$f, $g, b, c}, [$w, {$f, $g}]")
add("suld.b.1d.b32.trap", "{$x}, [$w, {$x}]")
add_undeclared("tex.3d.v4.f32.f32 {$f, $g, $h, c}, [$l, {$f, $g, $h, $h}]; txq.width.b32 $x, [$w]")

# Atomics.
ATOMICS = ["add.u32", "inc.u32", "dec.u32", "min.s32", "max.u32", "and.b32", "xor.b32", "exch.b32"]
for atomic in ATOMICS:
    add(f"atom.shared.{atomic}", "$x, [$x], $y")
add("atom.shared.cas.b32", "$x, [$x], $y, $z")
add("atom.shared.exch.b64", "$l, [$x], $l")
add("atom.shared.add.f32", "$f, [$x], $f")
add("atom.shared.add.u64", "$l, [$x], $l")
for atomic in ["add.u64", "min.s64", "or.b64", "exch.b64"]:
    add(f"atom.global.{atomic}", "$l, [$l], $m")
add("atom.global.cas.b64 atom.cas.b64", "$l, [$l], $m, $n")
add("atom.global.cas.b32", "$x, [$l], $x, $y")
add("atom.global.add.u32 atom.global.inc.u32 atom.cta.global.max.s32", "$x, [$l], $x")
add("atom.sys.global.exch.b32 atom.global.add.noftz.f16x2 atom.or.b32", "$x, [$l], $x")
add("atom.acq_rel.gpu.global.add.u32", "$x, [$l], $x")
add("atom.global.add.noftz.bf16x2", "$x, [$l], $x", 90)
add("atom.global.add.f32", "$f, [$l], $f")
add("atom.global.add.f64", "$d, [$l], $d")
add("atom.global.add.v2.f32", "{$f, $g}, [$l], {$f, $g}", 90)
add("atom.global.add.v4.f32", f"{F4}, [$l], {F4}", 90)
add_undeclared("atom.global.cas.b16 $s, [$l], $s, $t; atom.global.add.noftz.f16 $t, [$l], $s")
add_undeclared(
    ".reg .b128 q; mov.b128 q, {$l, $m}; atom.global.exch.b128 q, [$n], q; mov.b128 {$l, $m}, q", 90
)

# These give no result, so there is no chain.
ALONE = {"is_dependent": False}
add("st.volatile.shared.u32 st.volatile.shared.u8 red.shared.add.u32", "[$x], $y", **ALONE)
add("st.volatile.shared.v4.u32", "[$x], {$y, $y, $z, $z}", **ALONE)
add("st.volatile.global.u32 st.volatile.u32 st.relaxed.gpu.global.u32", "[$l], $x", **ALONE)
add("st.release.gpu.global.u32 red.global.add.u32 red.global.max.s32", "[$l], $x", **ALONE)
add("red.global.add.f32", "[$l], $f", **ALONE)
add("red.global.add.f64", "[$l], $d", **ALONE)
add("red.global.add.u64 st.volatile.global.u64", "[$l], $m", **ALONE)
add_sequence("st.local.u32 [$x], $y; ld.local.u32 $y, [$z]")
add_sequence("st.global.cs.v2.u64 [$l], {$m, $n}; ld.global.cg.u64 $m, [$n]")
add_undeclared("st.global.v4.u64 [$l], {$m, $n, $m, $n}; ld.global.cg.u64 $m, [$n]", 100)
add("stmatrix.sync.aligned.m8n8.x2.shared.b16", "[$x], {$y, $z}", 90, **ALONE)
add("sust.b.1d.b32.trap", "[$w, {$x}], {$y}", **ALONE)
add("prefetch.global.L2 prefetch.global.L1", "[$l]", **ALONE)
add("cp.async.ca.shared.global", "[$x], [$l], 4", 80, **ALONE)
add("cp.async.cg.shared.global", "[$x], [$l], 16", 80, **ALONE)
add_sequence(
    "cp.async.cg.shared.global [$x], [$l], 16; cp.async.commit_group; cp.async.wait_group 0",
    80,
    declared="cp.async.cg.shared.global",
    **ALONE,
)
add_undeclared(
    "cp.async.ca.shared.global [$x], [$l], 8, $y; cp.async.mbarrier.arrive.shared.b64 [$z]", 80
)
add_undeclared("discard.global.L2 [$l], 128; applypriority.global.L2::evict_normal [$m], 128", 80)
BULK = "cp.async.bulk"
UNIFORM = "cvt.u32.u64 a, $w"
for copy in (
    f"{BULK}.shared::cluster.global.mbarrier::complete_tx::bytes [a], [$w], 256, [a+8]",
    f"{BULK}.global.shared::cta.bulk_group [$w], [a], 256",
    f"{BULK}.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
    "[a], [$w, {a, a}], [a+8]",
    f"{BULK}.tensor.1d.global.shared::cta.bulk_group [$w, {{a}}], [a]",
    f"{BULK}.prefetch.L2.global [$w], 256",
    "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [$w], [a], 256",
):
    add_undeclared(f"{UNIFORM}; {copy}; {BULK}.commit_group; {BULK}.wait_group.read 0", 90)
add("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32", "[$x], $y, [$z]", 90, **ALONE)
add(
    "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32",
    "[$x], $y, [$z]",
    90,
    **ALONE,
)
add_undeclared("mapa.shared::cluster.u32 $x, $x, $y; getctarank.shared::cluster.u32 $y, $x", 90)
add_undeclared("isspacep.shared p, $l; selp.b64 $l, $m, $n, p; cvta.to.local.u64 $m, $l")

# Barriers and fences. The compiler drops a fence that follows another, so a store parts them.
add("bar.sync barrier.sync.aligned", "1", **ALONE)
add("bar.arrive", "1, 64", **ALONE)
add_sequence("setp.ne.u32 p, $x, $y; bar.red.popc.u32 $x, 0, p", **ALONE)
add_undeclared("setp.ne.u32 p, $x, $y; bar.red.or.pred p, $z, p; selp.b32 $x, $y, $z, p")
add_sequence("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned", 90, **ALONE)
add_sequence("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned", 90, **ALONE)
add("mbarrier.arrive.shared.b64", "$l, [$x]", 80, **ALONE)
add("mbarrier.arrive.expect_tx.shared.b64", "$l, [$x], $y", 90, **ALONE)
add_sequence("mbarrier.test_wait.shared.b64 p, [$x], $l; selp.b32 $x, $y, $z, p", 90)
add_sequence("mbarrier.try_wait.parity.shared.b64 p, [$x], $y; selp.b32 $x, $y, $z, p", 90)
add_undeclared("mbarrier.init.shared.b64 [$x], 32; mbarrier.arrive_drop.shared.b64 $l, [$x]", 80)
add_undeclared("mbarrier.test_wait.shared.b64 p, [$x], $l; @p mbarrier.inval.shared.b64 [$y]", 80)
STORE = "st.volatile.global.u32 [$l], $x"
FENCES = [
    "membar.cta",
    "membar.gl",
    "membar.sys",
    "fence.sc.gpu",
    "fence.acq_rel.cta",
    "fence.acq_rel.gpu",
]
for fence in FENCES:
    add_sequence(f"{fence}; {STORE}", **ALONE)
add_sequence(f"fence.acq_rel.sys; {STORE}", **ALONE)
add_sequence(f"fence.acq_rel.cluster; {STORE}", 90, **ALONE)
add_sequence(f"fence.proxy.async; {STORE}", 90, **ALONE)
add("nanosleep.u32", "$x", **ALONE)
add_undeclared("mov.u32 a, %%clock; mov.u32 b, %%globaltimer_lo; mad.lo.u32 $x, a, b, $x")
add_undeclared("mov.u32 a, %%warpid; mov.u32 b, %%lanemask_lt; mad.lo.u32 $x, $x, a, b")
add_undeclared("griddepcontrol.wait; griddepcontrol.launch_dependents; pmevent 1", 90)
add_undeclared("setp.eq.u32 p, $x, $y; @p trap; popc.b32 $x, $x")


def chains_for(architecture):
    """The chains that the architecture has, by the name of each one's kernel."""
    return {
        f"chain{number}": chain
        for number, chain in enumerate(CHAINS)
        if architecture in chain.architectures
    }


def module_of_chains(architecture):
    bodies = {name: chain.body() for name, chain in chains_for(architecture).items()}
    return Module(bodies, architecture)
