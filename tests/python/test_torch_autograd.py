"""Fused and compiled functions in PyTorch's autograd, beside the plain ones."""

import copy
import gc
import weakref

import numpy as np
import pytest
from autograd_checks import F, check, leaves, nn, torch
from test_docs import ROOT, blocks_of
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close

import tilery as ty


@pytest.fixture(params=[ty.fuse, ty.compile], ids=["fuse", "compile"])
def decorate(request):
    return request.param


def strictly(decorate):
    return lambda function: decorate(function, strict=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_gradcheck(decorate, dtype, device):
    @strictly(decorate)
    def f(x, w):
        y = torch.tanh(x @ w)
        return (y * x.conj()[:, :2]).sum(0), y.abs().mean() + x.exp()[0]

    arguments = leaves(device, (2, 3), (3, 2), dtype=dtype)
    assert gradcheck(f, arguments) and gradgradcheck(f, arguments)


def test_the_manuals_example():
    if not (page := ROOT / "docs/gradients.md").exists():
        pytest.skip("the manual is not here")
    exec(*blocks_of(page, "py"), {})


def test_any_order(decorate, device):
    [x] = leaves(device, ())
    y = strictly(decorate)(lambda x: torch.sin(2 * x))(x)
    for _ in range(4):
        [y] = torch.autograd.grad(y, x, create_graph=True)
    assert_close(y, 16 * torch.sin(2 * x))


def stale_detach(x, y):
    z = x * 2
    old, same = z.detach() + 0, z.detach()
    z += y
    return old * x + same * z


def write_through_detach(x, y):
    z = x + y
    z.data[1:].mul_(3)
    z.detach().clamp_(min=0)
    state = x.new_ones(4)
    state.data.add_(y[0])
    return z * x * state


def paused(x, y):
    z = x + y
    with torch.no_grad():
        scale, row, chosen = z.abs().max(), x[0], torch.where(z > 0, z, y)
        z[0] += 1
        with torch.enable_grad():
            kept = y * y
    return z / scale * row + chosen * kept, scale


def inferring(x, y):
    with torch.inference_mode():
        z = x * y
    return z + x


def in_place(x, y):
    z = x.new_zeros(4, 4)
    z[1:] = x * y
    z[:, 0] += y[0]
    z.t()[1].mul_(2)
    return z.relu_(), z[2]


def sees_flags(x, y):
    flags = x.requires_grad, (x * 2).requires_grad, y.detach().requires_grad, (x > 0).requires_grad
    with torch.no_grad():
        return x, flags, (x * 2).requires_grad


PROGRAMS = {
    "nested": lambda x, y: {"a": [x * y, None], "b": (y.sum(), 3)},
    "constants": lambda x, y: (x.argmax(), x > y, x.detach() * 2, x.floor(), x.sign(), x * 2),
    "nothing varies": lambda x, y: torch.zeros_like(x) + (y > 0),
    "unused argument": lambda x, y: x.exp(),
    "arguments": lambda x, y: (x, y.t(), x[1:, ::2], y.clone(), y.expand(2, 3, 4), x.data),
    "views": lambda x, y: ((z := (x * y).t()), z[1], z.flip(0), z[:, None].expand(4, 2, 3)),
    "complex": lambda x, y: ((z := torch.complex(x, y) ** 2).imag, torch.view_as_real(z), z),
    "pairs": lambda x, y: torch.view_as_complex((x * y).view(6, 2)),
    "casts": lambda x, y: (x.float() * y.float()).double() + x.long(),
    "Tilery's own": lambda x, y: (
        ty.loop(5, lambda z: torch.sin(z) * y, x) if type(x) is ty.Tensor else
        torch.sin(torch.sin(torch.sin(torch.sin(torch.sin(x) * y) * y) * y) * y) * y
    ),
    "new tensors": lambda x, y: x.new_tensor(y.sum().detach()) * torch.full_like(x, 2) * y,
    **{f.__name__: f for f in (stale_detach, write_through_detach, paused, inferring, in_place)},
    "flags": sees_flags,
}  # fmt: skip


@pytest.mark.filterwarnings("ignore:To copy construct")
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name, decorate, device):
    check(PROGRAMS[name], lambda: leaves(device, (3, 4), (3, 4)), strictly(decorate))


def test_any_layout_and_any_of_the_arguments(decorate, device):
    function = strictly(decorate)(lambda x, y: ((x * y).sum(0), x.reshape(-1)[1:], y))
    for view in (torch.t, lambda a: a[::2, 1:], lambda a: a[:1].expand(4, 5), lambda a: a[1:]):
        for second in (lambda a: a, torch.detach, torch.sin):

            def f(a, run, view=view, second=second):
                return run(view(a), second(view(a)))

            check(
                lambda a, f=f: f(a, function.__wrapped__),
                lambda: leaves(device, (4, 5)),
                lambda _, f=f: lambda a: f(a, function),
            )


def test_floats_and_other_arrays(decorate, device):
    table = np.arange(3.0)
    function = strictly(decorate)(lambda x, rate: ((x * rate + rate**2).sin(), rate * 2))
    for rate in (0.5, 1.5):
        check(
            function.__wrapped__, lambda rate=rate: [*leaves(device, 3), rate], lambda _: function
        )
    if device == "cpu":
        [x] = leaves(device, 3)
        y = decorate(lambda x, table: (x * table).sum())(x, table)
        table[:] = 0
        assert torch.autograd.grad(y, x)[0].tolist() == [0, 1, 2]


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4, 5), nn.LayerNorm(5), nn.ReLU(True), nn.Linear(5, 2)
        )
        self.scale = nn.Parameter(torch.tensor(0.5))
        self.idle = nn.Parameter(torch.ones(2))
        self.register_buffer("mean", torch.zeros(4))

    def forward(self, x):
        with torch.no_grad():
            self.mean.lerp_(x.mean(0), 0.5)
        y = self.layers(x - self.mean) * self.scale.exp()
        self.penalty = y.abs().mean()
        return y


@pytest.mark.parametrize("how", ["method", "module", "closure"])
def test_a_module_is_trained(how, decorate, device):
    class Decorated(Model):
        forward = decorate(Model.forward)

    plain = Model().double().to(device)
    own = (Decorated if how == "method" else Model)().double().to(device)
    own.load_state_dict(plain.state_dict())
    call = {"method": own, "module": decorate(own), "closure": decorate(lambda x: own(x))}[how]
    optimisers = [torch.optim.SGD(each.parameters(), lr=0.1) for each in (own, plain)]
    for step in range(4):
        x = torch.randn(7, 4, dtype=torch.float64, device=device)
        fallbacks = ty.stats()["fallbacks"]
        for model, run, optimiser in zip((own, plain), (call, plain), optimisers, strict=True):
            optimiser.zero_grad()
            (run(x).square().sum() + model.penalty).backward()
            optimiser.step()
        assert_close(own.state_dict(), plain.state_dict())
        assert own.idle.grad is None and type(own.penalty) is torch.Tensor
        assert decorate is ty.fuse or step == 0 or ty.stats()["fallbacks"] == fallbacks


def test_a_named_tensor_keeps_the_values_that_it_was_used_with(device):
    [x], [w] = leaves(device, 3), leaves(device, 3, seed=1)
    old = w.detach().clone()

    @ty.fuse(strict=True)
    def f(x):
        y = (x * w).sum()
        w.data.zero_()
        return y

    f(x).backward()
    assert_close((x.grad, w.grad), (old, x.detach()))


def test_a_weight_that_cannot_be_foreseen(device):
    [w] = leaves(device, 3)
    x, hidden = torch.ones_like(w), weakref.ref(w)
    y = ty.fuse(lambda x: (x * hidden()).sum())(x)
    x.zero_()
    assert torch.autograd.grad(y, w)[0].tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="would lose the gradient"):
        ty.fuse(lambda x: x.add_(hidden()) * 2)(x)


def reading(x, y):
    z = x * y
    while z.abs().max() > 0.25:
        z = z / 2
    numbers = z.sum().item(), float(z[0, 0].detach()), z[0].tolist(), f"{z.max():.3f}"
    return z[z > 0] * numbers[0] + y[x > 0].sum(), numbers


def test_values_are_read(device):
    check(reading, lambda: leaves(device, (3, 4), (3, 4)), strictly(ty.fuse))
    with pytest.raises(TypeError, match="needs the values"):
        ty.compile(reading)(*leaves(device, (3, 4), (3, 4)))


def test_a_handler_gets_its_error(device):
    def f(a):
        try:
            return torch.linalg.cholesky(a)
        except torch.linalg.LinAlgError:
            return a * 2

    check(f, lambda: [(-torch.eye(3, device=device)).requires_grad_()], ty.fuse)


def test_an_error_that_depends_on_values(decorate, device):
    [x], pick = leaves(device, 3), decorate(lambda x, i: x[i])
    assert pick(x, torch.tensor([1], device=device)).requires_grad
    with pytest.raises(IndexError):
        pick(x, torch.tensor([3], device=device))


def test_the_body_runs_once(decorate, device):
    calls, [x] = [], leaves(device, 3)

    @decorate
    def f(x):
        calls.append(1)
        return x.sin().sum()

    for _ in range(2):
        torch.autograd.grad(torch.autograd.grad(f(x), x, create_graph=True)[0].sum(), x)
    assert len(calls) == (2 if decorate is ty.fuse else 1)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return -3 * gradient


reverse = Reversed.apply


def into_its_own(x, y):
    z = torch.zeros(3, 4, dtype=x.dtype, device=x.device)
    z[1:] = (x * y)[1:]
    return z * x


def handed_writes(x, y):
    z = x * y
    row, old = z[0], z + 1
    z.masked_scatter_(x > 0, y)
    with torch.no_grad():
        z[2].uniform_()
    return z * old + row


def normalised(x, y):
    mean, variance = x.new_zeros(4), x.new_ones(4)
    return F.batch_norm(x * y, mean, variance, training=True) * mean, variance


def second_order(x, y):
    [slope] = torch.autograd.grad((x.sin() * y).sum(), x, create_graph=True)
    return slope * x


HANDED = {
    "random": lambda x, y: x + F.dropout(x * y) * torch.rand_like(y),
    "several": lambda x, y: torch.logcumsumexp((z := x @ y.T), 0) * torch.matrix_exp(z / 4) + z,
    "function": lambda x, y: Reversed.apply(x * y) + x,
    "function's alias": lambda x, y: reverse(x * y) + x,
    "checkpoint": lambda x, y: torch.utils.checkpoint.checkpoint(
        lambda z: torch.logcumsumexp(z * y, 0).sin(), x * 2, use_reentrant=False
    ),
    **{f.__name__: f for f in (into_its_own, handed_writes, normalised, second_order)},
}


@pytest.mark.parametrize("name", HANDED)
def test_a_hand_over_keeps_its_gradient(name, decorate, device):
    fallbacks = ty.stats()["fallbacks"]
    check(HANDED[name], lambda: leaves(device, (3, 4), (3, 4)), decorate)
    if name != "into_its_own":
        assert ty.stats()["fallbacks"] > fallbacks
        with pytest.raises(RuntimeError, match="strict"):
            strictly(decorate)(HANDED[name])(*leaves(device, (3, 4), (3, 4)))


@pytest.mark.parametrize(
    "code",
    [
        "torch.as_tensor(x)",
        "torch.asarray(x)",
        "torch.tensor(x)",
        "x.cpu()",
        "torch.tensor(x.cpu().numpy())",
    ],
)
def test_a_conversion_is_right_or_refused(code, decorate, device):
    f = eval(f"lambda x: x.cpu() * {code}.cpu()")
    try:
        check(f, lambda: leaves(device, 3), decorate)
    except (TypeError, RuntimeError) as error:
        assert code != "x.cpu()" and ("grad" in str(error) or "values" in str(error))


def test_writes_to_arguments(decorate, device):
    @strictly(decorate)
    def write(x, state, weight):
        x.mul_(weight).relu_()
        state[1:] = x[1:] + state[:-1]
        with torch.no_grad():
            weight -= 1
        return x[1:], state * 2

    def f(run):
        def call(x, weight):
            x, state = x * 2, torch.ones_like(x)
            results = run(x, state, weight + 0)
            assert results[0].data_ptr() == x[1:].data_ptr()
            return results, x, state

        return call

    def plain(x, state, weight):
        x.mul_(weight.clone()).relu_()
        state[1:] = x[1:] + state[:-1]
        return x[1:], state * 2

    check(f(plain), lambda: leaves(device, 4, 4), lambda _: f(write))


def test_a_leaf_is_written_only_in_a_pause(decorate, device):
    def step(x):
        with torch.no_grad():
            x.clamp_(-0.5, 0.5)
        x.data += 1
        return x * x

    check(step, lambda: leaves(device, 5), strictly(decorate))
    [x] = leaves(device, 5)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        decorate(lambda x: x.mul_(2))(x)
    assert_close(x, leaves(device, 5)[0])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x.t_()", "another view"),
        ("x.add_(1)", "another name"),
        ("y.add_(1)", "gaps"),
        ("torch.autograd.grad((z := x * 2).sum(), z)", "only by its arguments"),
        ("x.sum().backward()", "outside"),
        ("(x * 2).register_hook(print)", "outside"),
    ],
)
def test_refusals(code, cause, decorate, device):
    x = leaves(device, (3, 4))[0] * 2
    with pytest.raises((RuntimeError, TypeError), match=cause):
        decorate(eval(f"lambda x, y: {code}"))(x, x[:, ::2])


def test_a_changed_input_is_noticed(decorate, device):
    [x] = leaves(device, 3)
    for place in range(2):
        arguments = x * 2, torch.ones_like(x)
        y = decorate(lambda a, b: (a * a * b).sum())(*arguments)
        arguments[place].add_(1)
        with pytest.raises(RuntimeError, match="modified by an inplace"):
            y.backward()


def test_a_result_may_be_written_to(decorate, device):
    def f(run):
        return lambda a, b: run(a, b).add_(1)

    def solve(a, b):
        return torch.softmax(a @ b, 0) + 1

    check(f(solve), lambda: leaves(device, (20, 9), (9, 9)), lambda _: f(decorate(solve)))


def test_the_graph_is_kept_hooked_and_freed(decorate, device):
    [x], seen = leaves(device, 3), []
    f = decorate(lambda x: (x.exp(), x.sin()))
    f(x)
    gc.collect(), gc.disable()
    try:
        middle = x * 1
        first, second = f(middle)
        middle.register_hook(seen.append), first.register_hook(lambda gradient: gradient * 2)
        alive = weakref.ref(middle.untyped_storage())
        del middle
        first.sum().backward(retain_graph=True)
        second.sum().backward()
        assert_close(seen, [2 * x.exp(), x.cos()])
        ty.synchronize(device)  # Its kernels hold their arguments.
        assert alive() is None
        with pytest.raises(RuntimeError, match="second time"):
            first.sum().backward()
    finally:
        gc.enable()


def test_modes_outside(decorate, device):
    [x], f = leaves(device, 3), strictly(decorate)(lambda x: x * 2)
    for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode, torch.enable_grad):
        with mode():
            assert f(x).requires_grad == (mode is torch.enable_grad)

    def enabling(x):
        with torch.enable_grad():
            return x * 2

    with torch.no_grad():
        y = decorate(enabling)(x)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [2, 2, 2]


def test_an_empty_tensor(decorate, device):
    check(lambda x, y: x.sum() + y, lambda: leaves(device, 0, 2), decorate)


def test_pytorchs_own_transforms(decorate, device):
    x, f = leaves(device, 3)[0].detach(), decorate(lambda x: x.sin())
    y = f(leaf := x.clone().requires_grad_())
    assert_close(torch.func.grad(lambda x: f(x).sum())(x), x.cos())
    assert_close(torch.vmap(f)(x), x.sin())
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        assert_close(forward_ad.unpack_dual(f(dual)).tangent, x * x.cos())
        with pytest.raises(RuntimeError, match="forward-mode"):
            strictly(decorate)(f.__wrapped__)(dual)
        with pytest.raises(RuntimeError, match="forward-mode"):
            torch.autograd.grad(y, leaf, dual)
        with pytest.raises(BufferError, match="forward-mode"):
            ty.grad(lambda x: x.sum())(dual)
    with pytest.raises(RuntimeError, match="batch of gradients"):
        torch.autograd.functional.jacobian(f, x, vectorize=True)


def test_what_outlives_a_call(device):
    [x], listed, plain, varying = leaves(device, 3), [], None, None

    @ty.fuse
    def f(x):
        nonlocal plain, varying
        plain, varying = (x * 2).detach(), x * 3
        listed.append(x * 4)

    f(x)
    assert torch.autograd.grad(listed[0].sum(), x)[0].tolist() == [4, 4, 4]
    assert_close(torch.from_dlpack(plain), x.detach() * 2)
    with pytest.raises(TypeError, match="outlive"):
        ty.fuse(lambda x: x * varying)(x)


def energy(x, w):
    return (torch.tanh(x @ w) * x.detach()).square().sum() / x.abs().max().detach()


TRANSFORMS = {
    "grad": lambda lib, x, w: lib.grad(energy)(x, w),
    "vmap": lambda lib, x, w: lib.vmap(lambda row: lib.grad(energy, 1)(row, w))(x),
    "jvp": lambda lib, x, w: lib.jvp(energy, (x, w), (x * 2, w.cos())),
    "vjp": lambda lib, x, w: lib.vjp(energy, x, w)[1](x.sum()),
}


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("around", [lambda f: f, ty.fuse, ty.compile])
def test_tilerys_transforms(name, around, device):
    def ours(x, w):
        return TRANSFORMS[name](ty, x, w)

    def theirs(x, w):
        return TRANSFORMS[name](torch.func, x, w)

    function = around(ours)
    check(theirs, lambda: leaves(device, (2, 3), (3, 3)), lambda _: function)
    with torch.no_grad():
        arguments = leaves(device, (2, 3), (3, 3))
        assert_close(function(*arguments), theirs(*arguments))


@pytest.mark.parametrize("around", [lambda f: f, ty.compile])
def test_a_hand_over_inside_a_gradient(around, device):
    def loss(x):
        return (F.dropout(torch.logcumsumexp(x * x, 0)) * Reversed.apply(x)).sum()

    [x] = leaves(device, 9)
    torch.manual_seed(0)
    loss(x).backward()
    torch.manual_seed(0)
    assert_close(around(ty.grad(loss))(x.detach()), x.grad)
    for second, y in (ty.grad(lambda x: ty.grad(loss)(x).sum()), x.detach()), (ty.grad(loss), x):
        with pytest.raises(TypeError, match="custom_jvp"):
            around(second)(y)


def test_matrix_functions_at_repeated_eigenvalues(decorate, device):
    @strictly(decorate)
    def f(a):
        return ty.linalg.matrix_function(a @ a.mT, torch.log), ty.linalg.polar(a)[0]

    a = torch.eye(3, dtype=torch.float64, device=device, requires_grad=True)
    assert gradcheck(f, a, fast_mode=True) and gradgradcheck(f, a, fast_mode=True)


def test_a_pause_inside_a_gradient(device):
    def loss(x):
        with torch.no_grad():
            scale = x * x
        return (x * scale).sum()

    x = leaves(device, 3)[0].detach()
    for mode in (torch.enable_grad, torch.no_grad, torch.inference_mode):
        with mode():
            assert_close((ty.grad(loss)(x), ty.compile(ty.grad(loss))(x)), (x * x, x * x))


@pytest.mark.parametrize("around", [lambda f: f, ty.compile])
def test_a_gradient_of_a_module_is_trained(around, device):
    model = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 1)).double().to(device)
    x = leaves(device, (4, 2))[0].detach()
    slopes = around(ty.vmap(ty.grad(lambda point: model(point)[0])))
    expected = torch.vmap(torch.func.grad(lambda point: model(point)[0]))(x)
    weights = list(model.parameters())[:3]
    assert_close(*(torch.autograd.grad(y.square().sum(), weights) for y in (slopes(x), expected)))
    with torch.no_grad():
        assert_close(slopes(x), expected)


def test_a_rule_of_the_users(decorate, device):
    @ty.custom_vjp
    def rounded(x):
        return x.round()

    rounded.defvjp(lambda x: (x.round(), x), lambda x, gradient: (gradient * x.clamp(min=0),))
    [x] = leaves(device, 5)
    decorate(lambda x: rounded(x).sum())(x).backward()
    assert_close(x.grad, x.detach().clamp(min=0))


def test_costly_results_are_saved(device):
    saved, (x, w) = [], leaves(device, (40, 30), (30, 50))
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: (saved.append(x.shape), x)[1], copy.copy
    ):
        ty.compile(lambda x, w: ((x.sin() @ w).tanh().exp() @ w.T).sum())(x, w)
    assert sorted(map(np.prod, saved)) == [40 * 30, 30 * 50, 40 * 50]


def test_the_callers_stream(decorate, device):
    if device == "cpu":
        pytest.skip("it has no streams")
    stream = torch.cuda.Stream()
    f, [x] = decorate(lambda x: (x.sin() * x).sum()), leaves(device, 1 << 20)
    torch.cuda.synchronize()
    for scale in (1, 2, 3):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            y = x * scale
            [gradient] = torch.autograd.grad(f(y) * 2, y)
            assert_close(gradient, 2 * (y.sin() + y * y.cos()))


def test_a_view_that_is_returned_is_one(decorate, device):
    def function(x):
        y = x * 2
        return y, y.detach(), y[:, 1].detach()[1:], y[y[:, 0].argmax()], x.detach()

    def used(function):
        [x] = leaves(device, (3, 4))
        y, *views = function(x)
        for number, view in enumerate(views[:-1]):
            view += number + 1
        (y * y).sum().backward()
        views[-1].zero_()
        return x, x.grad, y, [view.requires_grad for view in views]

    assert_close(used(decorate(function)), used(function))


def test_eigenvectors_that_leave_the_call_give_no_plausible_gradient(decorate, device):
    a = torch.eye(3, dtype=torch.float64, device=device, requires_grad=True)
    w, v = decorate(lambda a: torch.linalg.eigh(a))(a)
    assert torch.autograd.grad(((v * w.log()) @ v.T).sum(), a, retain_graph=True)[0].isnan().any()
    assert_close(torch.autograd.grad(w.log().sum(), a)[0], a.detach())
