"""Programs that write to PyTorch's tensors: random ones of views and aliases, and optimisers."""

import math
import random
from importlib import import_module

import numpy as np
import pytest
from torch_checks import assert_same, check, steps, torch, without_handovers

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore")


class Stop(Exception):
    pass


def cut(rng, extent):
    start = rng.randrange(extent)
    return f"{start // 2}:{rng.randint(start + 1, extent)}:{rng.choice([1, 1, 2])}"


def derivation(rng, x):
    """The text after a tensor's name that gives a view of it, a copy, or one of the two."""
    choices = [".reshape(-1)", ".contiguous()", ".flatten()", ".clone()", ".detach()", ".float()"]
    choices += [".double()", " * 2", ".unsqueeze(0)", ".squeeze()", ".view(-1)"]
    if x.ndim:
        dim = rng.randrange(x.ndim)
        extent, order = x.shape[dim], rng.sample(range(x.ndim), x.ndim)
        choices += [f"[{', '.join(cut(rng, n) for n in x.shape)}]"] * 5
        choices += [
            f"[{rng.randrange(x.shape[0])}]",
            f".select({dim}, {rng.randrange(extent)})",
            f".narrow({dim}, {extent // 3}, {(extent + 1) // 2})",
            f".permute({order})",
            f".transpose({dim}, -1)",
            f".chunk(2, {dim})[-1]",
            f".split({(extent + 2) // 3}, {dim})[0]",
            f".unfold({dim}, 2, 2)",
            f".unflatten({dim}, (2, -1))",
            f".reshape({extent}, -1)",
            f".flip({dim})",
            f".amax({dim})",
            ".diagonal(0, -2, -1)",
            "[None].expand(2, *[-1] * " + f"{x.ndim})[1]",
        ]
    return rng.choice(choices)


def operand_for(rng, variables, target):
    """Another tensor cut to the target's shape. PyTorch defines no result if the two overlap."""
    for name in rng.sample(list(variables), len(variables)):
        x = variables[name]
        if x.ndim == target.ndim and all(
            n >= m for n, m in zip(x.shape, target.shape, strict=True)
        ):
            starts = [rng.randint(0, n - m) for n, m in zip(x.shape, target.shape, strict=True)]
            key = "".join(f"{at}:{at + n}, " for at, n in zip(starts, target.shape, strict=True))
            is_apart = x.untyped_storage() is not target.untyped_storage()
            return f"{name}[{key}...]" + ("" if is_apart else ".clone()")


def statement(rng, variables):
    name = rng.choice(list(variables))
    if rng.random() < 0.5:
        return f"v{len(variables)} = {name}{derivation(rng, variables[name])}"
    other = operand_for(rng, variables, variables[name])
    fresh = f"v{len(variables)}"
    return rng.choice(
        [
            f"{name} += {other}",
            f"{name} *= -1",
            f"{name}[...] = {other} + 1",
            f"{name}.copy_({other})",
            f"{name}.sub_({other}, alpha=2)",
            f"{name}.fill_({rng.randrange(9)})",
            f"{name}.clamp_(-20, 20)",
            f"{name}.masked_fill_({other} > 3, 1)",
            f"{name}[{other} < 0] = 2",
            f"torch.neg({other}.to({name}.dtype), out={name})",
            f"torch.nn.functional.relu({name}, inplace=True)",
            f"{fresh} = {name} - {other}",
            f"{fresh} = {name}[...]; {fresh}.unsqueeze_(-1).transpose_(0, -1)",
        ]
    )


def random_program(seed, side, device):
    """The lines of a function of three arguments that may overlap, and what makes those."""
    rng = random.Random(seed)
    views = [
        rng.choice(["", "", ".T", "[1:]", "[:, 1:-1]", "[::2]", "[2]", "[1, 1]"]) for _ in "abc"
    ]
    owners = [rng.randrange(2) for _ in views]

    def make_arguments():
        values = torch.arange(2.0 * side * side, device=device).reshape(2, side, side) % 11 - 5
        bases = [each.clone() for each in values]
        arguments = [
            eval(f"x{view}", {"x": bases[i]}) for i, view in zip(owners, views, strict=True)
        ]
        return arguments, bases

    variables = {f"v{i}": x for i, x in enumerate(make_arguments()[0])}
    body = []
    while len(body) < 12:
        line = statement(rng, variables)
        try:
            exec(line, {"torch": torch}, variables)
        except (RuntimeError, IndexError):
            continue
        body.append(line)
    returned = ", ".join(rng.sample(list(variables), 3))
    body.append(rng.choice(["raise Stop", "return", f"return {returned}", f"return {returned}"]))
    return "def program(v0, v1, v2):\n    " + "\n    ".join(body), make_arguments


def outcome(function, make_arguments):
    """The results, the arguments' memory, and where in it each result lies."""
    arguments, bases = make_arguments()
    try:
        results = function(*arguments) or ()
    except Stop:
        results = ()
    places = [
        (i, x.storage_offset(), steps(x))
        for x in results
        for i, base in enumerate(bases)
        if x.untyped_storage() is base.untyped_storage()
    ]
    identities = [x is argument for x in results for argument in arguments]
    for base, initial in zip(bases, make_arguments()[1], strict=True):
        assert base._version > 0 or base.equal(initial)
    return results, bases, places, identities


def check_program(seed, side, device):
    source, make_arguments = random_program(seed, side, device)
    names = {"torch": torch, "Stop": Stop}
    exec(source, names)
    with without_handovers():
        actual = outcome(ty.fuse(names["program"]), make_arguments)
    assert_same(actual, outcome(names["program"], make_arguments), source)


@pytest.mark.parametrize(("side", "count"), [(6, 60), (128, 20)])
def test_random_programs(side, count, device):
    for seed in range(count):
        check_program(side + seed, side, device)


def state(device, count, size=20_000):
    generator = torch.Generator().manual_seed(0)
    return [torch.rand(size, generator=generator).to(device) for _ in range(count)]


def adam(p, g, m, v, step=3, rate=0.1):
    m.lerp_(g, 0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    denominator = (v.sqrt() / math.sqrt(1 - 0.999**step)).add_(1e-8)
    p.addcdiv_(m, denominator, value=-rate / (1 - 0.9**step))


def test_an_adam_step_is_one_kernel(device):
    check(adam, lambda: state(device, 4))
    tensors = state(device, 4)
    before = ty.stats()["launches"]
    ty.fuse(adam)(*tensors)
    assert ty.stats()["launches"] - before == 1


def test_pytorchs_functional_optimisers(device):
    def sgd(params, grads, momenta):
        options = {"weight_decay": 0.1, "momentum": 0.9, "dampening": 0, "nesterov": True}
        import_module("torch.optim.sgd").sgd(
            params, grads, momenta, lr=0.1, maximize=False, **options
        )

    def adam(*lists):
        options = {"beta1": 0.9, "beta2": 0.99, "lr": 0.1, "weight_decay": 0.1, "eps": 1e-8}
        import_module("torch.optim.adam").adam(*lists, amsgrad=True, maximize=False, **options)

    def lists(count):
        return [[x, x[:9] * 2] for x in state(device, count)]

    check(sgd, lambda: lists(3))
    check(adam, lambda: [*lists(5), [torch.tensor(1.0), torch.tensor(5.0)]])


def test_parameters_are_taken_without_gradients(device):
    def descend(parameters):
        for p in parameters:
            if p.requires_grad and p.grad is not None:
                p -= 0.5 * p.grad
                p.grad = None

    weight, other = map(torch.nn.Parameter, state(device, 2))
    expected = weight.detach() * 0
    (weight**2).sum().backward()
    with pytest.raises(RuntimeError, match="leaf Variable"):
        ty.fuse(lambda p: p.sub_(p.grad))(weight)
    with torch.no_grad():
        ty.fuse(descend)([weight, other])
    assert_same(weight.detach(), expected)
    assert weight.grad is None


def test_a_gradient_may_be_an_argument_too(device):
    def make_arguments():
        p, p.grad = state(device, 2)
        return p, p.grad

    check(lambda p, grad: (grad.mul_(2), p.sub_(p.grad)), make_arguments)


def test_autograd_notices_a_write(device):
    x, factor = state(device, 2)
    loss = (x.requires_grad_() * factor).sum()
    ty.fuse(lambda factor: factor.mul_(2))(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_captured_parameter_gets_its_gradient(device):
    x, weight = state(device, 2)
    weight.requires_grad_()
    ty.fuse(lambda x: (weight * x.sqrt()).sum())(x).backward()
    assert_same(weight.grad, x.sqrt())


@pytest.mark.parametrize("side", [3, 300])
def test_a_captured_tensor_is_read_when_it_is_used(side, device):
    def use_then_change(x):
        weight = torch.eye(side, device=device)
        results = x @ weight, x + weight, weight.index_select(0, x.argmax(1))
        weight.zero_()
        return results

    check(use_then_change, lambda: [state(device, 1, side)[0][None]])


def test_a_module_runs_without_gradients(device):
    nn = torch.nn
    layers = [nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Dropout(), nn.Linear(18, 4000), nn.GELU(), nn.LayerNorm(4000)]
    model = nn.Sequential(*layers).double().to(device).eval()
    with torch.no_grad():
        check(model.forward, lambda: [state(device, 1, 128)[0].double().view(2, 1, 8, 8)])


def replace_data(x):
    x.data = x.data * 2 + 1


@pytest.mark.parametrize(
    "code", [replace_data, lambda x: x.t_().mul_(2), lambda x: x.unsqueeze_(0)]
)
def test_an_argument_may_become_another_view(code, device):
    check(code, lambda: [torch.arange(6.0, device=device).reshape(2, 3)])


@pytest.mark.parametrize("code", ["x.requires_grad_()", "x.data_ptr()", "x.sum().backward()"])
def test_what_needs_pytorchs_own_tensor_is_refused(code):
    with pytest.raises(TypeError, match="outside the fused function"):
        ty.fuse(lambda x: eval(code))(torch.ones(3))


@pytest.mark.parametrize(
    "view", [torch.imag, torch.view_as_real, lambda z: z[1:].view(torch.int16), torch.detach]
)
def test_a_returned_view_of_another_dtype_writes_through(view, device):
    theirs, ours = (torch.tensor([1 + 2j, 3 + 4j], device=device) for _ in range(2))
    assert_same(ty.fuse(view)(ours).zero_(), view(theirs).zero_())
    assert_same(ours, theirs)


def test_a_conjugate_is_returned(device):
    check(lambda z: (z.conj(), z.mH), lambda: [torch.tensor([[1 + 2j, 3 + 4j]], device=device)])


def test_views_of_a_lazy_conjugate_are_returned(device):
    z = (torch.arange(6.0, device=device) * (1 + 2j)).conj()[::2]
    assert_same(ty.fuse(lambda z: (z[1:], z.imag))(z), (z[1:], z.imag))


def test_a_write_to_a_lazy_conjugate_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        ty.fuse(lambda z: z.conj().mul_(2))(torch.tensor([1j]))


def test_autocast_is_followed(device):
    with torch.autocast(device, torch.bfloat16):
        check(lambda x: x @ x.T, lambda: [torch.ones(3, 4, device=device)], is_translated=False)


def test_tilerys_functions_work_among_pytorchs(device):
    def mixed(x):
        ones = ty.ones(x.shape, dtype=x.dtype, device=x.device)
        total = ty.sum(ty.asarray(x, dtype=x.dtype, copy=True) + ones) * ty.finfo(x.dtype).bits
        assert x.dtype == ty.float32 and x.size == 6 and x.tolist()[0] == 0
        return total.add_(1), ty.flip(x).view(2, 3) * 1

    total, flipped = ty.fuse(mixed)(torch.arange(6.0, device=device))
    assert (total.item(), flipped.tolist()) == (21 * 32 + 1, [[5, 4, 3], [2, 1, 0]])


def test_pytorchs_members_are_gone_after_the_call():
    x = ty.asarray([1.0, 2, 3])
    assert ty.fuse(lambda _: x.var())(torch.ones(1)) == 1
    assert float(x.var()) == pytest.approx(2 / 3)
    assert not hasattr(x, "add_")


def test_code_that_asks_for_a_tensor_takes_the_branch_that_it_would():
    def kinds(x, legacy):
        pair = [x, 1]
        asked = isinstance(x, torch.Tensor), isinstance(pair[0] * 2, (int, torch.Tensor))
        others = isinstance(x, np.ndarray), isinstance(x, (legacy, torch.DoubleTensor))
        return *asked, torch.is_tensor(x), isinstance(x, torch.nn.Parameter), *others

    x = torch.ones(3)
    assert ty.fuse(kinds)(x, torch.IntTensor) == kinds(x, torch.IntTensor)
