"""The gradients of PyTorch's functions, at their kinks and in random programs, beside its own."""

import os
import random

import pytest
from autograd_checks import check, leaves, torch
from test_torch_functions import NAMES, lines, samples
from test_torch_programs import derivation, operand_for

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore")

#: `q` and `r` have ties, and lie on the usual bounds.
KINKS = """
    q.relu(); q.clamp(-1, 1); q.clamp_min(0); q.clamp_max(3); q.clamp(r, r + 2); q.abs(); q.sign()
    F.relu6(q * 2); F.hardtanh(q); F.hardsigmoid(q); F.hardswish(q); F.leaky_relu(q); F.elu(q, 2)
    F.silu(q * 300); F.logsigmoid(q); F.softplus(q * 300); F.mish(q * 300); F.l1_loss(q, r)
    q.maximum(r); q.fmax(r); q.fmin(r); q.max(); q.amin(1); q.max(1); q.min(0, True); q.cummax(1)
    q.median(); q.sort(descending=True, stable=True); q.fmod(2); q.xlogy(r + 4); (q / 4).logit(0.25)
    F.max_pool1d(q, 3, 1, 1); F.max_pool2d(q[None], 2, 1); q.prod(1); q.cumprod(1); (q * 0).norm()
    (q * 0).std(); L.vector_norm(q, 1); L.vector_norm(q, inf); F.normalize(q * 0); torch.cdist(q, q)
    q.scatter_reduce(1, j // 2, r[:2, :3], 'amax'); F.embedding(j, q, padding_idx=-1)
    q.new_tensor(r) * q; q.view(torch.int64) % 7 * q
    L.cholesky(S); L.cholesky(S, upper=True); L.eigvalsh(A, UPLO='U'); L.eigh(A)[1].square()
"""


def sample(name, device):
    ties = torch.tensor([[0.0, 1, -1, 1], [3, 0, 3, -3], [0, 0, 2, 1]])
    x = (samples() | {"q": ties, "r": ties.flip(0)})[name].to(device, copy=True)
    if not (x.is_floating_point() or x.is_complex()):
        return x
    return x.to(torch.complex128 if x.is_complex() else torch.float64).requires_grad_()


@pytest.mark.parametrize("code", lines(KINKS))
def test_a_function(code, device):
    expression = compile(code, code, "eval")
    names = [name for name in (*samples(), "q", "r") if name in expression.co_names]

    def function(*tensors):
        copies = [x.clone() for x in tensors]
        return eval(expression, NAMES | dict(zip(names, copies, strict=True))), copies

    def make_arguments():
        return [sample(name, device) for name in names]

    check(function, make_arguments, lambda f: ty.fuse(f, strict=True), order=1)


def statement(rng, variables):
    name, fresh = rng.choice(list(variables)), f"v{len(variables)}"
    other = operand_for(rng, variables, variables[name])
    if rng.random() < 0.35:
        return f"{fresh} = {name}{derivation(rng, variables[name])}".replace(".float()", ".data")
    line = rng.choice(
        [
            f"{fresh} = {name} * {other}",
            f"{fresh} = ({name} - {other}).tanh()",
            f"{fresh} = {name}.sin() / (1 + {other}.square().sum())",
            f"{fresh} = torch.where({name} > 0, {name}, {other} * 2)",
            f"{fresh} = {name}.softmax(-1) @ {other}.mT",
            f"{fresh} = torch.special.erfcx({name}.cos())",
            f"{name} += {other}",
            f"{name}[...] = ({other} + {name}).cos()",
            f"{name}.mul_(-0.5)",
            f"{name}[{other} < 0] = 2",
        ]
    )
    return f"with torch.no_grad(): {line}" if rng.random() < 0.15 else line


def random_program(seed, device):
    """Of those lines after which PyTorch can still differentiate all that it has."""
    rng, body = random.Random(seed), ["v0, v1, v2 = a * 1, b.T * 1, b.detach()[0] * 1"]

    def program(body):
        names = {"torch": torch}
        exec("\n ".join(["def f(a, b):", *body, "return locals()"]), names)
        return names["f"]

    def make_arguments():
        return leaves(device, (4, 4), (4, 4), seed=seed)

    while len(body) < 10:
        variables = program(body)(*make_arguments())
        line = statement(rng, {name: x for name, x in variables.items() if name[0] == "v"})
        try:
            results = program([*body, line])(*make_arguments()).values()
            sum(x.sum() for x in results).backward()
        except (RuntimeError, IndexError):
            continue
        # A view from `no_grad` claims a gradient that it does not have.
        if not any(x.requires_grad and x.is_leaf and x._is_view() for x in results):
            body.append(line)
    returned = ", ".join(rng.sample(sorted(variables), 3))
    return program([*body, f"return {returned}"]), make_arguments, "\n".join([*body, returned])


@pytest.mark.parametrize("seed", range(int(os.getenv("TILERY_GRADIENT_PROGRAMS", "12"))))
def test_a_random_program(seed, device):
    function, make_arguments, text = random_program(seed, device)
    print(text)
    check(function, make_arguments, ty.compile if seed % 2 else ty.fuse, order=1)


AT_NAN = """
    x.abs(); abs(x); x.relu(); x.logit(); F.relu6(x); F.hardtanh(x); F.hardsigmoid(x); x.max()
    x.amax(); x.view(3, 2).amin(1); x.aminmax(); x.maximum(y); x.minimum(y); x.fmax(y); x.fmin(y)
    x.clamp(0, 1); x.clamp(min=0); x.clamp(max=1); x.clamp_min(y); x.clamp_max(y); x.norm(1)
    x.norm(inf); F.l1_loss(x, y); torch.polar(x.nan_to_num(), y.nan_to_num())
    x.scatter_reduce(0, torch.tensor([0, 1, 0, 2, 2, 1]).to(x.device), y, 'amax')
"""
EMPTY = """
    x[x > 9]; x[x > 9].sum() + y[0]; x[:0].sum(); x.masked_select(x > 9).exp(); x.narrow(0, 1, 0)
    torch.cat([x[2:2], y]); x.split([0, 6]); x[x.new_zeros(0).long()].prod()
"""


@pytest.mark.parametrize("decorate", [ty.fuse, ty.compile])
@pytest.mark.parametrize("code", lines(AT_NAN) + lines(EMPTY))
def test_at_nan_and_with_no_elements(code, decorate, device):
    if code in ("F.relu6(x)", "F.hardtanh(x)", "x.aminmax()") and torch.__version__ < "2.16":
        pytest.skip("an older PyTorch has another gradient here, or none")
    nan = float("nan")
    pairs = [[0.5, nan, -2, 2, nan, 0], [2, nan, nan, 0.5, 1, 0]]
    if decorate is ty.compile and "> 9" in code:
        decorate = ty.fuse  # A capture has no count.
    check(
        eval(f"lambda x, y: {code}", NAMES),
        lambda: [torch.tensor(each, device=device).double().requires_grad_() for each in pairs],
        decorate,
        order=1,
    )


@pytest.mark.parametrize(
    ("code", "curvature"),
    [
        ("F.binary_cross_entropy_with_logits(x, x.detach() + 0.3)", 0.25),
        ("F.logsigmoid(x)", -0.25),
        ("F.huber_loss(x, x.detach())", 1),
        ("F.smooth_l1_loss(x, x.detach(), beta=0.5)", 2),
        ("F.softplus(x)", 0.25),
        ("x.sinc()", -(torch.pi**2) / 3),
    ],
)
def test_the_second_derivative_at_a_smooth_zero(code, curvature):
    x = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    value = ty.compile(eval(f"lambda x: {code}", NAMES), strict=True)(x).sum()
    (slope,) = torch.autograd.grad(value, x, create_graph=True)
    assert torch.autograd.grad(slope, x)[0].item() == pytest.approx(curvature)
