"""Build CUDA C, BANG C or PTX from standard input into a library of the host, on standard output.

Usage: build.py cuda|bang|ptx
"""
import os
import re
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
sys.path.insert(0, HERE)

# Declared here, since reading math.h would take longer than all the rest.
MATHS = "".join(f"double {f}({args}); float {f}f({args.replace('double', 'float')});\n" for f, args in [
    *((f, "double") for f in "fabs floor ceil rint trunc sqrt".split()), ("fma", "double, double, double")])

PRELUDES = {
    "cuda": """
#define __global__
#define __device__
#define __shared__ static __thread
#define __launch_bounds__(items)
#define __int_as_float(bits) (((union { int i; float f; }){bits}).f)
typedef struct { unsigned x, y; } pair;
#define threadIdx ((pair){here->item})
#define blockDim ((pair){here->items, 1})
#define blockIdx ((pair){here->column, here->row})
#define gridDim ((pair){here->columns})
#define __syncthreads() do { const place *mine = here; mine->barrier(); here = mine; } while (0)
#define __shfl_sync(mask, x, lane) ({ const place *mine = here; unsigned got = shuffle(mine, x, lane); here = mine; got; })
#define atomicExch(p, x) __atomic_exchange_n(p, x, 0)
#define atomicCAS __sync_val_compare_and_swap
#define atomicAdd(p, x) ({ __auto_type at = (p); __typeof__(*at + 0) was = *at, is; do is = was + (x); while (!__atomic_compare_exchange(at, &was, &is, 0, 0, 0)); was; })
""",
    "bang": """
#define __mlu_global__
#define __mlu_func__ inline
#define __nram__ static __thread
#define __mlu_const__ static const
#define INFINITY __builtin_inff()
#define taskId ((int)here->column)
#define taskDim ((int)here->columns)
typedef _Float16 half;
#define __memcpy(to, from, bytes, direction) __builtin_memcpy(to, from, bytes)
#define LANES(to, count, x) do { if ((count) * sizeof *(to) % 128) __builtin_trap(); for (int i = 0; i < (count); i++) (to)[i] = x; } while (0)
#define __bang_add(to, x, y, count) LANES(to, count, (x)[i] + (y)[i])
#define __bang_sub(to, x, y, count) LANES(to, count, (x)[i] - (y)[i])
#define __bang_mul(to, x, y, count) LANES(to, count, (x)[i] * (y)[i])
#define __bang_add_scalar(to, x, y, count) LANES(to, count, (x)[i] + (y))
#define __bang_sub_scalar(to, x, y, count) LANES(to, count, (x)[i] - (y))
#define __bang_mul_scalar(to, x, y, count) LANES(to, count, (x)[i] * (y))
#define __bang_abs(to, x, count) LANES(to, count, fabsf((x)[i]))
#define __bang_half2float(to, x, count) LANES(to, count, (x)[i])
#define __bang_float2half_rn(to, x, count) LANES(to, count, (x)[i])
#pragma GCC poison double
""",
}


def from_c(language: str, source: str) -> str:
    """Add what kernel.h describes for each entry point whose name is not mangled."""
    text = "static __thread const place *here;\n" + PRELUDES[language] + "#line 1\n" + re.sub(r'extern "C"|#include <math.h>', "", source)
    for bound, name, declared in re.findall(r'extern "C" __(?:mlu_)?global__ (?:__launch_bounds__\((\d+)\) )?void (\w+)\(([^)]*)\)', source):
        types = [re.sub(r"\w+\s*$", "", param) for param in declared.split(",")]
        arguments = ", ".join(f"*({t} *)params[{i}]" for i, t in enumerate(types))
        described = ", ".join(f"{{sizeof({t}), {int('*' in t)}}}" for t in types)
        text += (f"\nstatic void run_{name}(void *const *params, const place *p) {{ here = p; {name}({arguments}); }}\n"
                 f"const entry standin_{name} = {{run_{name}, {int('_sync' in source)}, {bound or 1024}, {len(types)}, {{{described}}}}};\n")
    return text


def main() -> None:
    language, source = sys.argv[1], sys.stdin.read()
    if language == "ptx":
        import ptx
        text = ptx.translate(source)
    else:
        text = from_c(language, source)
    os.dup2(os.memfd_create("source"), 0)
    os.pwrite(0, (f'#include "{HERE}/kernel.h"\n' + MATHS + text).encode(), 0)
    level = "-O1" if "MatMul" in source else "-O0"  # only a product runs for longer than it takes to optimise
    os.execvp("cc", ["cc", level, "-ffp-contract=off", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error",
                     "-Werror=implicit-function-declaration", "-shared", "-fPIC", "-pipe", "-nostdlib",
                     "-x", "c", "-", "-o", "/proc/self/fd/1", "-lgcc", "-l:libm.so.6"])


main()
