"""What a graph calls the inductor's ops. Most differ only in their spelling: bessel_j0 is BesselJ0."""

OTHER_NAMES = {
    "log": "Ln",
    "mod": "Fmod",
    "identity": "Nop",
    "and": "BitwiseAnd",
    "or": "BitwiseOr",
    "bitwiseleftshift": "LShift",
    "bitwiserightshift": "RShift",
    "mulrn": "Mul",
    "divrn": "TrueDiv",
    "inttruediv": "TrueDiv",
    "gammainc": "Igamma",
    "gammaincc": "Igammac",
    "i0": "ModifiedBesselI0",
    "i1": "ModifiedBesselI1",
}
"""By the inductor's name, without its underscores."""
