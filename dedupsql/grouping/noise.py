"""Rewrites comparisons of floating-point numbers so that rounding noise cannot decide them."""

from collections.abc import Callable

from sqlglot import exp

from dedupsql.grouping.expression import function_name

# Of the size of the terms on both sides. A double is exact to 1e-16, and a cent in a billion is 1e-11.
NOISE = 1e-13

_HOLDS_WHEN_EQUAL = (exp.EQ, exp.LTE, exp.GTE, exp.NullSafeEQ)
_FAILS_WHEN_EQUAL = (exp.NEQ, exp.LT, exp.GT, exp.NullSafeNEQ)
_COMPENSATED = {"sum": "fsum", "avg": "favg", "mean": "favg"}

TypeOf = Callable[[exp.Expr], str]


def tolerant(tree: exp.Expr, type_of: TypeOf) -> exp.Expr:
    """A copy in which two floating-point sides that differ only by noise count as equal."""
    holder = exp.Paren(this=tree.copy())
    for node in reversed(list(holder.walk(prune=lambda node: isinstance(node, exp.Lambda | exp.Comprehension)))):
        if comparisons := _as_comparisons(node):
            join, parts = comparisons
            if any(_is_float(side, type_of) for part in parts for side in (part.left, part.right)):
                node.replace(exp.Paren(this=join(*(_tolerant(part, type_of) for part in parts))))
    return holder.this.pop()


def sides_of(node: exp.Expr) -> list[exp.Expr]:
    """The two sides of a comparison, and none for anything else."""
    if isinstance(node, _HOLDS_WHEN_EQUAL + _FAILS_WHEN_EQUAL) and not isinstance(node.right, exp.Any | exp.All):
        return [node.left, node.right]
    return []


def bounds_of(between: exp.Between) -> list[exp.Binary]:
    return [between.this >= between.args["low"], between.this <= between.args["high"]]


def _as_comparisons(node: exp.Expr) -> tuple[Callable[..., exp.Expr], list[exp.Binary]] | None:
    if isinstance(node, exp.Binary) and sides_of(node):
        return exp.and_, [node]
    if isinstance(node, exp.Between):
        return exp.and_, bounds_of(node)
    if isinstance(node, exp.In) and node.expressions:
        return exp.or_, [node.this.eq(choice) for choice in node.expressions]
    return None


def _tolerant(comparison: exp.Binary, type_of: TypeOf) -> exp.Expr:
    left, right = (_compensated(side, type_of) for side in (comparison.left, comparison.right))
    exact = type(comparison)(this=left.copy(), expression=right.copy())
    gap = exp.Abs(this=_double(left) - _double(right))
    close = exp.Coalesce(this=gap < (_size(left, type_of) + _size(right, type_of)) * NOISE, expressions=[exp.false()])
    return exp.or_(exact, close) if isinstance(exact, _HOLDS_WHEN_EQUAL) else exp.and_(exact, exp.not_(close))


def _compensated(side: exp.Expr, type_of: TypeOf) -> exp.Expr:
    """With Kahan's sums, whose noise does not grow with the number of rows."""
    holder = exp.Paren(this=side.copy())
    for call in list(holder.find_all(exp.Func)):
        if function_name(call) in _COMPENSATED and _is_float(_argument(call), type_of):
            call.replace(exp.Anonymous(this=_COMPENSATED[function_name(call)], expressions=[_argument(call)]))
    return holder


def _size(node: exp.Expr, type_of: TypeOf) -> exp.Expr:
    """How large the terms of a number are before they cancel, which is what its noise grows with."""
    if isinstance(node, exp.Paren | exp.Neg | exp.Abs):
        return _size(node.this, type_of)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div) and _is_float(node, type_of):
        if isinstance(node, exp.Div):
            return _size(node.left, type_of) / exp.Abs(this=_double(node.right))
        left, right = _size(node.left, type_of), _size(node.right, type_of)
        return left * right if isinstance(node, exp.Mul) else left + right
    if isinstance(node, exp.Coalesce):
        first, *rest = (_size(part, type_of) for part in node.iter_expressions())
        return exp.Coalesce(this=first, expressions=rest)
    call = node.this if isinstance(node, exp.Filter) else node
    if isinstance(call, exp.Anonymous) and function_name(call) in _COMPENSATED.values():
        argument = _argument(call)
        while isinstance(argument, exp.Order | exp.Distinct):
            argument = argument.this or argument.expressions[0]
        size = exp.Anonymous(this=call.name, expressions=[_size(argument, type_of)])
        return size if call is node else exp.Filter(this=size, expression=node.expression.copy())
    return exp.Abs(this=_double(node))


def _argument(call: exp.Func) -> exp.Expr:
    return call.expressions[0] if isinstance(call, exp.Anonymous) else call.this


def _is_float(node: exp.Expr, type_of: TypeOf) -> bool:
    if isinstance(node, exp.Order | exp.Distinct):
        return _is_float(node.this or node.expressions[0], type_of)
    return type_of(node) in ("DOUBLE", "FLOAT")


def _double(node: exp.Expr) -> exp.Expr:
    return exp.cast(node, "DOUBLE")
