"""Prints coefficients.go, the polynomials and constants of package maths.

    pip install mpmath && python3 coefficients.py | gofmt > coefficients.go && go generate
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from mpmath import mp, mpf

mp.prec = 320
PRECISION = {32: 24, 64: 53}
Function = Callable[[mpf], mpf]
Number = TypeVar("Number", int, float)


def rounded(x: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +x


def literal(x: mpf) -> str:
    mantissa, exponent = float(x).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


@dataclass
class Polynomial:
    name: str
    width: int
    terms: int
    meaning: str
    low: float
    high: float
    target: Function
    weight: Function  # turns an error in the polynomial into the relative error of what it is used for

    def fit(self) -> tuple[list[mpf], mpf]:
        """Returns the coefficients, highest first, and their largest weighted error at the nodes.

        This is Lawson's iteration: least squares, with each node's share multiplied by its last error, tends to minimax.
        """
        count = 12 * self.terms
        middle, radius = (mpf(self.high) + self.low) / 2, (mpf(self.high) - self.low) / 2
        nodes = [middle + radius * mp.cospi(mpf(2 * i + 1) / (2 * count)) for i in range(count)]
        targets = [self.target(x) for x in nodes]
        weights = [self.weight(x) for x in nodes]
        powers = [[x**k for x in nodes] for k in range(2 * self.terms - 1)]
        shares = [w * w for w in weights]
        fits = []
        for _ in range(16):
            coefficients = self.least_squares(powers, targets, shares)
            errors = [abs(w * (mp.polyval(coefficients, x) - y)) for x, y, w in zip(nodes, targets, weights)]
            fits.append((coefficients, max(errors)))
            shares = [share * error for share, error in zip(shares, errors)]
        return min(fits, key=lambda fit: fit[1])

    def least_squares(self, powers: list[list[mpf]], targets: list[mpf], shares: list[mpf]) -> list[mpf]:
        """Rounds each coefficient as it is found, lowest first, so that the higher ones make up for it."""
        moments = [mp.fdot(shares, power) for power in powers]
        scaled = [share * y for share, y in zip(shares, targets)]
        degrees = range(self.terms - 1, -1, -1)
        rows = [[moments[i + j] for j in degrees] + [mp.fdot(scaled, powers[i])] for i in degrees]
        for i, pivot in enumerate(rows):
            for below in rows[i + 1 :]:
                factor = below[i] / pivot[i]
                below[:] = [b - factor * p for b, p in zip(below, pivot)]
        found: list[mpf] = []
        for i in reversed(range(self.terms)):
            exact = (rows[i][-1] - mp.fdot(rows[i][i + 1 : -1], found)) / rows[i][i]
            found.insert(0, rounded(exact, PRECISION[self.width]))
        return found

    def source(self) -> Iterator[str]:
        coefficients, error = self.fit()
        name, kind = f"{self.name}Polynomial{self.width}", f"float{self.width}"
        yield f"// {name} is {self.meaning} on [{self.low:g}, {self.high:g}]."
        yield f"// It adds a relative error of 2^{float(mp.log(error, 2)):.1f} to its caller's result."
        yield f"func {name}(x {kind}) {kind} {{"
        yield from evaluation([literal(c) for c in coefficients])
        yield "}\n"


def evaluation(coefficients: list[str]) -> Iterator[str]:
    """Horner's rule. A long polynomial starts as two chains in x², which a processor overlaps."""
    if len(coefficients) < 10:
        yield f"p := kernel.FMA(x, {coefficients[0]}, {coefficients[1]})"
        rest = coefficients[2:]
    else:
        paired = (len(coefficients) - 2) // 2 * 2
        yield "square := x * x"
        yield f"p := kernel.FMA(square, {coefficients[0]}, {coefficients[2]})"
        yield f"q := kernel.FMA(square, {coefficients[1]}, {coefficients[3]})"
        for i in range(4, paired):
            chain = "pq"[i % 2]
            yield f"{chain} = kernel.FMA({chain}, square, {coefficients[i]})"
        yield "p = kernel.FMA(p, x, q)"
        rest = coefficients[paired:]
    for c in rest[:-1]:
        yield f"p = kernel.FMA(p, x, {c})"
    yield f"return kernel.FMA(p, x, {rest[-1]})"


def of_root(f: Function) -> Function:
    return lambda square: f(mp.sqrt(square))


def log_of(t: mpf) -> mpf:
    return 2 * mp.atanh(t / 2)


def odd_series(name: str, width: int, terms: int, high: float, f: Function) -> Polynomial:
    """What follows the first term of an odd function that begins as its argument does."""
    return Polynomial(name, width, terms, f"({name} a - a) / a³, where x = a²,", 0, high,
                      of_root(lambda a: (f(a) - a) / a**3), of_root(lambda a: a**3 / f(a)))


def relative(name: str, width: int, terms: int, meaning: str, low: float, high: float, f: Function) -> Polynomial:
    """A polynomial whose relative error is what matters."""
    f = cache(f)
    return Polynomial(name, width, terms, meaning, low, high, f, lambda x: 1 / f(x))


def polynomials(width: int) -> Iterator[Polynomial]:
    def by_width(narrow: Number, wide: Number) -> Number:
        return narrow if width == 32 else wide

    yield Polynomial("exp", width, by_width(5, 10), "(e^x - 1 - x) / x²", -0.3467, 0.3467,
                     lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.exp(x))
    if width == 32:
        yield Polynomial("log", width, 9, "(ln(1+x) - x) / x²", -0.25, 0.5,
                         lambda x: (mp.log1p(x) - x) / x**2, lambda x: x**2 / min(abs(mp.log1p(x)), mp.ln2 - mp.log1p(x)))
    else:
        yield Polynomial("log", width, 8, "(2 atanh(s)/s - 2) / x, where x = s²,", 0, 0.04,
                         of_root(lambda s: (2 * mp.atanh(s) / s - 2) / s**2), lambda x: x / 2)
    twelfth = rounded(mpf(1) / 12, PRECISION[width])
    yield Polynomial("pow", width, by_width(4, 8), "(2 atanh(t/2) - t) / t³ less the rounded 1/12, where x = t²,", 0, 0.1178,
                     of_root(lambda t: (log_of(t) - t) / t**3 - twelfth), lambda x: x)
    yield Polynomial("sin", width, by_width(4, 8), "(sin r - r) / r³, where x = r²,", 0, by_width(2.55, 2.468),
                     of_root(lambda r: (mp.sin(r) - r) / r**3), of_root(lambda r: r**3 / mp.sin(r)))
    yield Polynomial("tanh", width, by_width(5, 11), "(tanh a - a) / a³, where x = a²,", 0, 0.390625,
                     of_root(lambda a: (mp.tanh(a) - a) / a**3), of_root(lambda a: a**3 / mp.tanh(a)))
    yield Polynomial("erfNear", width, by_width(7, 12), "erf(a)/a - 1, where x = a²,", 0, 1,
                     of_root(lambda a: mp.erf(a) / a - 1), of_root(lambda a: a / mp.erf(a)))
    # The floor under this weight keeps the fit close where erfc is too small to matter, so that Erf ends at exactly 1.
    floor = mpf(2) ** (-0.75 * PRECISION[width] + 3)
    yield Polynomial("erfFar", width, by_width(9, 21), "the fourth root of erfc(1+x)", 0, by_width(3, 5),
                     lambda x: mp.erfc(1 + x) ** 0.25, lambda x: max(4 * mp.erfc(1 + x) ** 0.75, floor))

    pole, end = by_width(2, 4), by_width(0.337, 0.373)

    def scaled_erfc(x: mpf) -> mpf:
        a = pole * (0.5 + x) / (0.5 - x)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)

    yield Polynomial("erfc", width, by_width(9, 21), f"((1+2a) e^(a²) erfc(a) - 1) / u, where u = a/(a+{pole}) = x + 1/2,", -0.5, end,
                     lambda x: (scaled_erfc(x) - 1) / (x + 0.5), lambda x: (x + 0.5) / scaled_erfc(x))

    yield Polynomial("exp2", width, by_width(6, 11), "(2^x - 1) / x", -0.5, 0.5,
                     lambda x: (2**x - 1) / x, lambda x: x / 2**x)
    yield Polynomial("expm1", width, by_width(6, 11), "(e^x - 1 - x) / x²", -0.3467, 0.3467,
                     lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.expm1(x))
    yield odd_series("tan", width, by_width(7, 15), by_width(0.64, 0.618), mp.tan)
    yield odd_series("asin", width, by_width(6, 13), 0.25, mp.asin)
    yield odd_series("atan", width, by_width(9, 21), 1, mp.atan)
    yield odd_series("sinh", width, by_width(4, 7), 1, mp.sinh)
    yield relative("cbrt", width, by_width(7, 13), "(x + 3/2)^(-2/3)", -0.5, 0.5, lambda x: mp.cbrt(x + 1.5) ** -2)

    def erfinv_ratio(w: mpf) -> mpf:
        a = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(a) / a

    near, far = by_width(2, 3), by_width(3, 4)
    yield relative("erfinvNear", width, by_width(10, 24), f"erfinv(a)/a, where -ln(1-a²) = x + {near},",
                   -near, by_width(2.86, 3.24), lambda x: erfinv_ratio(x + near))
    yield relative("erfinvFar", width, by_width(10, 29), f"erfinv(a)/a, where -ln(1-a²) = (x + {far})²,",
                   by_width(-0.8, -1.51), by_width(1, 2.01), lambda x: erfinv_ratio((x + far) ** 2))


def parts(x: mpf, names: list[str], bits: list[int]) -> Iterator[str]:
    for name, count in zip(names, bits):
        part = rounded(x, count)
        x -= part
        yield f"{name} = {literal(part)}"


def constants(width: int) -> Iterator[str]:
    full = PRECISION[width]
    yield f"// Constants as sums of float{width}s. The product of a short one and any exponent is exact."
    yield "const ("
    yield from parts(mp.ln2, [f"ln2High{width}", f"ln2Low{width}"], [full, full])
    yield from parts(mp.ln2, [f"ln2Short{width}", f"ln2Rest{width}"], [width * 3 // 4 - 8, full])
    yield from parts(mp.pi, [f"piHigh{width}", f"piMiddle{width}", f"piLow{width}"], [full] * 3)
    yield from parts(1 / mp.ln2, [f"log2EHigh{width}", f"log2ELow{width}"], [full, full])
    yield from parts(1 / mp.ln10, [f"log10EHigh{width}", f"log10ELow{width}"], [full, full])
    yield from parts(mp.log10(2), [f"log10TwoShort{width}", f"log10TwoRest{width}"], [width * 3 // 4 - 8, full])
    yield ")\n"


def inverse_pi(width: int, words: int) -> Iterator[str]:
    with mp.workprec(width * (words + 1)):
        digits = [int(mp.ldexp(1 / mp.pi, width * i)) % 2**width for i in range(words)]
    yield f"// inversePiWord{width} returns digit i of 1/π in base 2^{width}, for i below {words}. Digit 0 is the whole part."
    yield f"func inversePiWord{width}(i uint{width}) uint{width} {{"
    yield f"var word uint{width}"
    for i in range(1, words):
        yield f"word = kernel.Select(i == {i}, {digits[i]:#0{width // 4 + 2}x}, word)"
    yield "return word\n}\n"


def main() -> None:
    print("// Code generated by coefficients.py. DO NOT EDIT.\n\npackage maths\n")
    print('import "github.com/accel/accel/kernel"\n')
    for width, words in (32, 8), (64, 20):
        print(*constants(width), *inverse_pi(width, words), sep="\n")
        for polynomial in polynomials(width):
            print(*polynomial.source(), sep="\n")


if __name__ == "__main__":
    main()
