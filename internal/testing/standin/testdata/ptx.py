"""Translate the part of PTX that accel prints into C, following NVIDIA's definition of each instruction."""
import re

TYPES = {"f32": "float", "f64": "double", "f16": "_Float16", "s32": "int", "s64": "long", "u8": "unsigned char", "u16": "unsigned short",
         "u32": "unsigned", "u64": "unsigned long", "b32": "unsigned", "b64": "unsigned long", "s8": "signed char", "s16": "short"}
SPECIALS = {"%tid.x": "p->item", "%ntid.x": "p->items", "%ctaid.x": "p->column", "%nctaid.x": "p->columns", "%ctaid.y": "p->row"}
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^",
             "eq": "==", "neu": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# An address has its space in its top byte, which is 0 for a generic one.
SPACES = {"global": 1, "shared": 2, "local": 3}
CHECKED = """static char *CHECKED(unsigned long address, unsigned long space, int size) {
  if (address >> 56 != space || address & (size - 1)) __builtin_trap();
  return (char *)(address << 8 >> 8);
}"""
ROUNDINGS = {"rzi": "trunc", "rni": "rint", "rmi": "floor", "rpi": "ceil"}


def bits_of(t: str) -> str:
    return TYPES["u" + t[1:]]


def operand(text: str) -> str:
    return SPECIALS.get(text) or text.strip("[]").replace("%", "")


def get(t: str, x: str) -> str:
    return f"((union {{ {bits_of(t)} b; {TYPES[t]} v; }}){{.b = {x}}}).v" if t[0] == "f" else f"({TYPES[t]}){x}"


def put(t: str, value: str) -> str:
    return f"((union {{ {bits_of(t)} b; {TYPES[t]} v; }}){{.v = {value}}}).b" if t[0] == "f" else f"({bits_of(t)})({value})"


def convert(modifiers: list[str], x: str) -> str:
    to, source = modifiers[-2:]
    x = get(source, x)
    if modifiers[0] in ROUNDINGS:
        x = f"{ROUNDINGS[modifiers[0]]}({x})"
    if source[0] == "f" and to[0] != "f":  # it saturates, and what NaN gives depends on the types
        width = int(to[1:]) - (to[0] == "s")
        low = f"-{2**width - 1}L - 1" if to[0] == "s" else "0"
        return f"({bits_of(to)})({x} != {x} ? 12345 : {x} >= 0x1p{width} ? {2**width - 1}UL : {x} <= {low} ? {low} : ({TYPES[to]}){x})"
    return put(to, f"({TYPES[to]}){x}")


def to_bfloat(x: str) -> str:
    return f"({get('f32', x)} != {get('f32', x)} ? 0x7fffu : ({x} + 0x7fffu + ({x} >> 16 & 1)) >> 16)"


def address(space: str, place: str, size: int) -> str:
    """Trap unless an address is aligned, and is of the space that the instruction names."""
    if space == "param":
        return f"((char *){place})"
    return f"CHECKED({place}, {SPACES[space]}UL, {size})"


def access(name: str, modifiers: list[str], operands: list[str]) -> str:
    t = TYPES[modifiers[-1]]
    registers, place = operands if name == "ld" else reversed(operands)
    registers = registers.strip("{}").split(",")
    at = f"{t} *at = ({t} *){address(modifiers[0], place, len(registers) * int(modifiers[-1][1:]) // 8)};"
    moves = (f"{register} = at[{i}];" if name == "ld" else f"at[{i}] = {register};" for i, register in enumerate(registers))
    return f"{{ {at} {' '.join(moves)} }}"


def atomic(operation: str, t: str, place: str, x: list[str]) -> str:
    new = {"add": f"was + {x[0]}", "exch": x[0], "cas": f"was == {x[0]} ? {x[-1]} : was",
           "min": f"was < {x[0]} ? was : {x[0]}", "max": f"was > {x[0]} ? was : {x[0]}"}[operation]
    return (f"({{ {TYPES[t]} *at = (void *){place}, was = *at, is; do is = {new};"
            f" while (!__atomic_compare_exchange(at, &was, &is, 0, 0, 0)); {put(t, 'was')}; }})")


def expression(name: str, modifiers: list[str], operands: list[str]) -> str:
    t = modifiers[-1]
    if modifiers[-2:] == ["bf16x2", "f32"]:
        return f"{to_bfloat(operands[0])} << 16 | {to_bfloat(operands[1])}"
    if t == "pred":
        if name in OPERATORS:
            return f"{operands[0]} {OPERATORS[name]} {operands[1]}"
        return {"mov": "!!", "not": "!"}[name] + operands[0]
    width, suffix = int(t[1:]), "f" if t == "f32" else ""
    x = [get(t, o) for o in operands]
    match name:
        case "mov":
            return f"({bits_of(t)}){operands[0]}"
        case "cvta":
            return f"{operands[0]} + ({SPACES[modifiers[1]]}UL << 56)"
        case "bfe":
            return f"({TYPES[t]})({operands[0]} << (32 - {operands[1]} - {operands[2]})) >> (32 - {operands[2]})"
        case "bfi":
            mask = f"(((1u << {operands[3]}) - 1) << {operands[2]})"
            return f"{operands[1]} & ~{mask} | {operands[0]} << {operands[2]} & {mask}"
        case "mad" if modifiers[0] == "wide":
            return f"(long){x[0]} * {x[1]} + {operands[2]}"
        case "cvt":
            return convert(modifiers, operands[0])
        case "atom":
            return atomic(modifiers[1], t, address(modifiers[0], operands[0], width // 8), x[1:])
        case "setp":
            return f"{x[0]} < {x[1]} || {x[0]} > {x[1]}" if modifiers[0] == "ne" else f"{x[0]} {OPERATORS[modifiers[0]]} {x[1]}"
        case "shfl":
            return f"shuffle(p, {x[0]}, {x[1]})"
        case "selp":
            return f"{operands[2]} ? {x[0]} : {x[1]}"
        case "shl" | "shr":
            beyond = f"{x[0]} >> {width - 1}" if t[0] == "s" else "0"
            return put(t, f"{operands[1]} >= {width} ? {beyond} : {x[0]} {'<<' if name == 'shl' else '>>'} {operands[1]}")
        case "min" | "max":
            return put(t, f"{x[0]} {'<' if name == 'min' else '>'} {x[1]} ? {x[0]} : {x[1]}")
        case "neg" | "not":
            return put(t, "-~"[name == "not"] + x[0])
        case "abs":
            return put(t, f"fabs{suffix}({x[0]})" if t[0] == "f" else f"{x[0]} < 0 ? -({bits_of(t)}){x[0]} : {x[0]}")
        case "sqrt" | "fma":
            return put(t, f"{name}{suffix}({', '.join(x)})")
        case "mad" if modifiers[0] == "lo":
            return put(t, f"({bits_of(t)}){x[0]} * ({bits_of(t)}){x[1]} + ({bits_of(t)}){x[2]}")
        case "add" | "sub" | "mul" if t[0] == "s":
            return put(t, f"({bits_of(t)}){x[0]} {OPERATORS[name]} ({bits_of(t)}){x[1]}")
    return put(t, f"{x[0]} {OPERATORS[name]} {x[1]}")


def symbol(name: str, space: str) -> str:
    return f"const unsigned long {name} = (unsigned long){name}_ + ({SPACES[space]}UL << 56);"


def statement(line: str) -> str:
    if line.endswith(":"):
        return line + ";"
    if declared := re.fullmatch(r"\.reg \.(\w+) %(\w+)<(\d+)>;", line):
        kind, prefix, count = declared.groups()
        return f"{TYPES.get(kind, 'int')} {', '.join(f'{prefix}{i}' for i in range(int(count) + 1))};"
    if declared := re.fullmatch(r"\.(shared|local) \.align (\d+) \.b8 (\w+)(.*);", line):
        space, alignment, name, length = declared.groups()
        return f"{'static __thread' if space == 'shared' else ''} _Alignas({alignment}) char {name}_{length}; {symbol(name, space)}"
    if guarded := re.fullmatch(r"@(!?)%(\w+) (.*)", line):
        return f"if ({guarded[1]}{guarded[2]}) {statement(guarded[3])}"
    instruction, _, rest = line.removesuffix(";").partition(" ")
    (name, *modifiers), operands = instruction.split("."), [operand(o) for o in rest.split(", ")]
    match name:
        case "ret":
            return "return;"
        case "bra":
            return f"goto {operands[0]};"
        case "bar":
            return "p->barrier();"
        case "ld" | "st":
            return access(name, modifiers, operands)
    return f"{operands[0]} = {expression(name, modifiers, operands[1:])};"


def translate(source: str) -> str:
    found = re.search(r"\.entry (\w+)\((.*)\)\n\.maxntid (\d+), 1, 1\n(?:\.minnctapersm \d\n)?\{\n(.*)\}", source, re.S)
    if not found:
        raise SystemExit("the PTX has no entry point")
    name, declared, items, body = found.groups()
    params = re.findall(r"(\w+)(?:\[(\d+)\])?(?:,|$)", declared)
    described = ", ".join(f"{{{size or 8}, {int(not size)}}}" for _, size in params)
    tables = re.findall(r"\.global \.align 8 \.(b32|b64) (\w+)(.*)", source)
    return "\n".join([
        CHECKED, *(f"static const {TYPES[t]} {table}_{rest}" for t, table, rest in tables),
        "static void run(void *const *params, const place *p) {", *(symbol(table, "global") for _, table, _ in tables),
        *(f"void *const {param} = params[{i}];" for i, (param, _) in enumerate(params)), *(statement(line.strip()) for line in body.splitlines()), "}",
        f"const entry standin_{name} = {{run, {int('.sync' in body)}, {items}, {len(params)}, {{{described}}}}};"])
