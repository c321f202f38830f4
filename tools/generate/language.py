"""What a declaration, kernels/FAMILY/NAME/op.py, is made of. docs/adding-an-operator.md has one.

A shape is names and numbers with spaces between. The first tensor to have a name settles its size.
"b?" is a batch dimension that a call may leave out, "..." any shape that is the same throughout the
call, and "?" one that the body checks. An expression is Python's, of the sizes and the options.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Sequence


@dataclass(frozen=True)
class Types:
    kind: str
    words: str
    of: tuple[str, ...] = ()


SAME = Types("RT_SAME", "the call's one float type")
FLOATS = Types("RT_FLOATS", "any float type")
NUMBERS = Types("RT_NUMBERS", "any float or integer type")
INDICES = Types("RT_INDICES", "int32 or int64")
INT32 = Types("RT_ONLY(RT_I32)", "int32")
BOOL = Types("RT_TRUTHS", "bool or uint8")


def real(*tensors: str) -> Types:
    return Types("real", f"float64 if {' or '.join(tensors)} is, else float32", tensors)


def like(tensor: str) -> Types:
    return Types("like", f"the type of {tensor}", (tensor,))


@dataclass(frozen=True)
class In:
    name: str
    shape: str
    types: Types = SAME
    doc: str = ""
    optional: bool = False
    # What else Python takes for it: "rois" as a list for each image, or a "table" of integers.
    reader: str = "array"
    grad_types: Types | None = None  # if they are not the tensor's own float types
    length: str = ""  # the option that makes this a list, whose items differ from `own` on
    own: int = 0
    condition: str = ""
    other: In | None = None

    def unless(self, condition: str, **changes: Any) -> In:
        """Another form, for the calls in which `condition` holds."""
        return replace(self, condition=condition, other=replace(self, **changes))

    @property
    def variants(self) -> list[In]:
        return [self, self.other] if self.other else [self]


@dataclass(frozen=True)
class Out(In):
    made: Types | None = None  # by a binding, where `types` leaves a choice
    only_for_backward: bool = False


@dataclass(frozen=True)
class Enum:
    """Each member is a C constant without RTDET_, Python's word for it, and what it means."""

    name: str
    members: Sequence[tuple[str, str, str]]
    first: int = 0


@dataclass(frozen=True)
class Limit:
    holds: str  # of x
    words: str


ANY = Limit("", "")
A_NUMBER = Limit("not isnan(x)", "a number")
FINITE = Limit("isfinite(x)", "finite")
POSITIVE = Limit("x > 0 and isfinite(x)", "positive and finite")
NOT_NEGATIVE = Limit("x >= 0 and isfinite(x)", "finite and not negative")
ZERO_OR_ONE = Limit("x == 0 or x == 1", "0 or 1")


def between(least: int, most: int) -> Limit:
    return Limit(f"x >= {least} and x <= {most}", f"from {least} to {most}")


LENGTHS = {"three": 3, "four": 4}


@dataclass(frozen=True)
class Option:
    name: str
    # "number", "threshold" (a number that has no derivative), "integer", "flag", "pair" (of
    # integers), "three" or "four" (numbers), "numbers" (one for each listed tensor), or an Enum.
    kind: str | Enum
    default: Any = None  # for Python's calls that leave it out
    limit: Limit = ANY
    doc: str = ""
    setting: str = ""  # how an array library gives it, if it is no argument
    is_added: bool = False  # after the struct's first release, so that callers may lack it


DETERMINISTIC = Option(
    "deterministic",
    "flag",
    doc="not 0: gradients must repeat bit for bit",
    setting="library.is_deterministic()",
)


@dataclass(frozen=True)
class Rule:
    holds: str
    message: str  # with whole-number expressions in braces


@dataclass(frozen=True)
class Form:
    """A call that allocates its results: a torch operator, and what every binding is built on.

    A parameter is a tensor, a size or an option; or ALIAS=NAME; or TYPE:NAME, with a type of
    torch's schemas. `given` has an expression for each value that is no parameter.
    """

    name: str
    parameters: str
    results: str
    given: dict[str, str] = field(default_factory=dict)
    trimmed_by: str = ""  # a count that the host waits for, to cut the results to that length
    is_count_final: bool = (
        False  # the GPU writes that count only once, so the host may watch for it
    )
    backward: str = ""  # another form's, which serves this one too
    saved: str = ""  # the tensors of the backward form, where they are not those of its C function
    gradients: int = 0  # that the backward form returns, where it has more than C


@dataclass(frozen=True)
class Function:
    """Public, in `rtdet`, `rtdet.torch` and `rtdet.jax`.

    A parameter is read as the tensor, size or option of its name, or of the name in `means`. It then
    goes to `form`, along with `given`; or to `wrapper`, a function of rtdet/_wrappers.py.
    """

    name: str
    signature: str
    doc: str
    means: dict[str, str] = field(default_factory=dict)
    given: dict[str, str] = field(default_factory=dict)
    form: str = ""
    wrapper: bool = False
    returns: str = ""


@dataclass(frozen=True)
class Module:
    """NAME_TYPE for each type, from NAME.cu unless `source` names another file."""

    name: str
    types: str = "f16 bf16 f32 f64"
    source: str = ""
    define: str = ""
    tiers: str = ""  # above the floor, as "80:7.0"


@dataclass(frozen=True)
class Op:
    name: str
    doc: str
    tensors: Sequence[In]
    options: Sequence[Option]
    functions: Sequence[Function]
    backward: str = ""  # its C function's tensors, as "grad_output rois -> grad_input other?"
    sizes: str = ""  # that the caller chooses
    derived: dict[str, str] = field(default_factory=dict)  # the outputs' other sizes
    limits: dict[str, int] = field(default_factory=dict)  # of sizes
    rules: Sequence[Rule] = ()
    # By default one, with the inputs, the sizes and the options in their order.
    forms: Sequence[Form] = ()
    # For a body that is written with RT_EACH, in NAME_each.c: the output that it goes through.
    each: str = ""
    # For one that is written in steps, in NAME_steps.c: the number of each step's items, in their
    # order. Where that is empty, NAME.c runs the steps.
    steps: dict[str, str] | None = None
    backward_steps: dict[str, str] = field(default_factory=dict)
    workspace: dict[str, str] = field(
        default_factory=dict
    )  # the bytes of each array that they share
    # For any other. Its .c files are compiled once, and those in `host` for each of their types.
    modules: Sequence[Module] = ()
    host: dict[str, str] = field(default_factory=dict)
    has_early_cubins: bool = False  # for sm_50, 60 and 70 too
    # What the released C interface has that would not follow.
    options_name: str = ""
    queries_omit: str = ""
    constants: dict[str, int] = field(default_factory=dict)

    @property
    def inputs(self) -> list[In]:
        return [tensor for tensor in self.tensors if not isinstance(tensor, Out)]

    @property
    def outputs(self) -> list[Out]:
        return [tensor for tensor in self.tensors if isinstance(tensor, Out)]

    def tensor(self, name: str) -> In | None:
        return next((tensor for tensor in self.tensors if tensor.name == name), None)

    def option(self, name: str) -> Option | None:
        return next((option for option in self.options if option.name == name), None)
