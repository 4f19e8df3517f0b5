"""PyTorch's functions and methods, fused, beside PyTorch itself."""

import functools
import math
import operator

import pytest
from torch_checks import check, is_tensor, steps, torch

import tilery as ty

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = {
    "torch": torch,
    "F": torch.nn.functional,
    "L": torch.linalg,
    "inf": math.inf,
    "operator": operator,
}


@functools.cache
def samples():
    generator = torch.Generator().manual_seed(0)

    def normal(*shape, dtype=torch.float32):
        return torch.randn(shape, generator=generator, dtype=dtype)

    square = normal(2, 4, 4, dtype=torch.float64)
    odd = [0, -0.0, 0.5, -0.5, 1, -1, 2.5, -3, 30, math.inf, -math.inf, math.nan]
    return {
        "x": normal(3, 4),
        "y": normal(3, 4),
        "t": normal(4, 3).T,
        "v": normal(4),
        "s": normal(),
        "c": normal(2, 3, 4),
        "h": normal(3, 4).half(),
        "z": normal(3, 4, dtype=torch.complex64),
        "odd": torch.tensor(odd).reshape(3, 4),
        "p": normal(3, 4).abs().double() + 0.1,
        "n": torch.tensor([[3, -1, 0, 7], [-2, 2, 7, 1], [5, 4, -6, 4]], dtype=torch.int32),
        "u": torch.tensor([[3, 1, 9, 200], [2, 2, 7, 1], [5, 4, 6, 4]], dtype=torch.uint8),
        "b": normal(3, 4) > 0,
        "i": torch.tensor([2, 0, 1]),
        "j": torch.tensor([[2, 0, 1], [1, 2, 0]]),
        "A": square,
        "S": square @ square.mT + torch.eye(4),
        "R": normal(5, 3, dtype=torch.float64),
        "im": normal(2, 4, 6, 6),
        "cl": normal(2, 6, 6, 4).permute(0, 3, 1, 2),
        "e": normal(0),
        "k": normal(6, 2, 3, 3),
    }


def observed(result):
    """The values and the layout. Then each tensor is written, which shows in what it views."""
    if isinstance(result, (tuple, list)):
        return type(result).__name__, [observed(item) for item in result]
    if not is_tensor(result):
        return result
    seen = result.clone(), steps(result)
    result.fill_(1)
    return seen


def compiled(code, device, observe=observed):
    """A function of the samples that `code` names, and what makes those."""
    expression = compile(code, code, "eval")
    names = [name for name in samples() if name in expression.co_names]

    def function(*tensors):
        return observe(eval(expression, NAMES | dict(zip(names, tensors, strict=True))))

    return function, lambda: [samples()[name].to(device, copy=True) for name in names]


def lines(text):
    return [code.strip() for line in text.strip().splitlines() for code in line.split(";")]


#: For each function of Tilery's table that is not elementwise, PyTorch's ways to it.
COUNTERPARTS = {
    "zeros": "x.new_zeros(2, 3); n.new_zeros((2,), dtype=torch.bool)",
    "ones": "x.new_ones(())",
    "empty": "x.new_empty(0, 3)",
    "full": "n.new_full((2, 2), 7.5); x.new_tensor([[1, 2]])",
    "zeros_like": "torch.zeros_like(t); torch.zeros_like(t, memory_format=torch.contiguous_format)",
    "ones_like": "torch.ones_like(x, dtype=torch.int8, device=x.device)",
    "empty_like": "torch.empty_like(t).zero_()",
    "full_like": "torch.full_like(x[0].expand(2, 4), 2)",
    "astype": """x.float(); t.double(); (x * 9).byte(); x.to(n); x.type_as(h); x.to(x.device)
        t.to(torch.float32, copy=True); x.to(x.device, torch.int64); x.type(torch.bool); x.cpu()
        im.to(memory_format=torch.channels_last)""",
    "real": "z.real; torch.real(x)",
    "imag": "z.imag; torch.imag(z); torch.view_as_real(z); torch.view_as_complex(x.view(3, 2, 2))",
    "positive": "torch.positive(x)",
    "stop_gradient": "torch.detach(t)",
    "conj": "x.conj(); z.conj() * 1; z.conj_physical(); x.conj_physical(); z.mH @ z; x.H",
    "where": """torch.where(b, x, 0); torch.where(b, 1.0, 0); torch.where(b, n, s); x.where(b, t)
        torch.where(b)[1] * 1""",
    "clip": "odd.clamp(-1, 2); n.clip(0.5); x.clamp(y, t); x.clamp_min(0); u.clamp_max(5)",
    "polygamma": "torch.polygamma(1, p); p.polygamma(2)",
    "sum": "t.sum(0); u.sum(); c.sum((0, 2), True); x.sum(dtype=torch.float64); b.sum(axis=1)",
    "prod": "n.prod(); x.prod(1, keepdim=True)",
    "mean": "c.permute(2, 1, 0).mean(1); n.mean(dtype=torch.float32); h.mean()",
    "var": "x.var(); x.var(False); torch.var_mean(x, 1, correction=0); z.var(0)",
    "std": "x.std(0, False, True); torch.std_mean(x)",
    "min": "odd.min(); odd.min(1); torch.min(x, t); x.amin((0, 1)); x.aminmax(dim=0)",
    "max": "n.max(0, keepdim=True); x.max(other=y); b.amax(1)",
    "argmin": "odd.argmin()",
    "argmax": "n.argmax(1, True)",
    "any": "b.any(); u.any(0); x.any(dim=[])",
    "all": "b.all(1); torch.equal(x, y); torch.allclose(x, x + 1e-9)",
    "count_nonzero": "n.count_nonzero(); torch.count_nonzero(n, 1)",
    "nansum": "odd.nansum(0)",
    "nanmean": "odd.nanmean(0)",
    "nan_to_num": "odd.nan_to_num(); torch.nan_to_num(odd, 1, 2, -3)",
    "softmax": "t.softmax(0); F.softmax(odd, dim=1); x.softmax(1, torch.float64)",
    "log_softmax": "F.log_softmax(odd, -1)",
    "logsumexp": "odd.logsumexp(0); torch.logsumexp(n, (0, 1), True)",
    "cumulative_sum": "t.cumsum(0); u.cumsum(1)",
    "cumulative_prod": "n.cumprod(1, dtype=torch.float32)",
    "cumulative_min": "n.cummin(1)",
    "cumulative_max": "odd.cummax(1); n.cummax(0)",
    "sort": """t.sort(); n.sort(dim=0, descending=True, stable=True); x.msort(); x.topk(2)
        x.topk(1, 0, False); x.kthvalue(2)""",
    "argsort": "torch.argsort(n, stable=True, descending=True); x.argsort(0)",
    "searchsorted": "torch.searchsorted(v.sort()[0], x); torch.bucketize(n, i.msort(), right=True)",
    "unique_values": "n.unique()",
    "unique_counts": "torch.unique(n, return_counts=True)",
    "unique_inverse": "n.unique(return_inverse=True)",
    "unique_all": "torch.unique(n, True, True, True)",
    "median": "x.median(); x.median(1); odd.median(0, keepdim=True).values",
    "quantile": "x.quantile(0.3); torch.quantile(x, v.sigmoid(), 1, True).contiguous()",
    "reshape": """x.reshape(2, -1); t.reshape(-1); t.reshape(3, 2, 2); x.view(-1); c.flatten(1)
        t.flatten(); t.ravel(); c.unflatten(2, [2, 2]); x.view_as(t.T); t.reshape_as(c[0].T)
        x.view(torch.int32); x.view(torch.uint8); s.view(1, 1); x[:0].reshape(0, 7); t.clone()
        x.contiguous(); t.contiguous(); x[:, ::2].clone(); x.detach(); x.data; x.view(i[0], 6)""",
    "expand_dims": "x.unsqueeze(-1); torch.atleast_3d(v); torch.atleast_2d(x)",
    "squeeze": "x[None, :, None].squeeze(); x.squeeze(0)",
    "broadcast_to": "v.expand(2, -1); s.expand_as(x); torch.broadcast_to(v, (2, 4))",
    "broadcast_arrays": "torch.broadcast_tensors(x, v)",
    "permute_dims": "c.permute(2, 0, 1); c.transpose(0, -1); x.t(); x.T; torch.swapaxes(c, 0, 1)",
    "matrix_transpose": "c.mT; x.adjoint()",
    "moveaxis": "c.movedim(0, 2)",
    "flip": "t.flip(0); torch.flip(c, [0, 2]); x.fliplr(); x.flipud()",
    "roll": "x.roll(1); x.roll((1, -1), (0, 1))",
    "concat": """torch.cat([x, n]); torch.cat((x, t), dim=1); torch.hstack([v, s])
        torch.vstack([x, v]); torch.column_stack([x, i]); torch.cat([u, n.char()])""",
    "stack": "torch.stack([x, t], -1); torch.stack([s, s.double()])",
    "unstack": """x.unbind(1); v.unbind(); x.chunk(3, 1); torch.split(x, [1, 2]); x.split(3, dim=1)
        x.tensor_split(2); x.hsplit(2); x.select(1, -1); x.narrow(1, 1, 2); list(v)""",
    "repeat": "x.repeat_interleave(2); x.repeat_interleave(i, dim=0)",
    "tile": "x.repeat(2, 1, 2); torch.tile(x, (2,))",
    "pad": """F.pad(x, (1, 2), value=3); F.pad(im, (2, 1, 0, 1), 'reflect')
        F.pad(c, (1, 4), 'circular'); F.pad(c, (5, 1), 'replicate')""",
    "sliding_window_view": "x.unfold(1, 2, 1); x[1:].as_strided((2, 2), (1, 3), 5)",
    "diagonal": "x.diagonal(1); L.diagonal(c); x.diag(); v.diag(-1); torch.diag_embed(x, 1, 0, 2)",
    "diff": "x.diff(); torch.diff(n, 2, 0, prepend=x); torch.trapezoid(x, v)",
    "tril": "c.tril(-1)",
    "triu": "t.triu()",
    "meshgrid": "torch.meshgrid(v, x[:, 0], indexing='xy'); torch.meshgrid([i, i], indexing='ij')",
    "take": "t.take(j); x.index_select(1, i); F.embedding(j, x); F.one_hot(j); F.one_hot(i, 5)",
    "take_along_axis": "x.gather(1, j); x.gather(0, j); torch.take_along_dim(x, i[:, None], 1)",
    "nonzero": "b.nonzero().contiguous(); b.argwhere().contiguous(); x.masked_select(b[0])",
    "bincount": "j.flatten().bincount(); torch.bincount(i, v[1:], 5)",
    "scatter": """x.scatter(1, j, y); x.scatter(0, j, 2); x.index_copy(1, i, y[:, 1:])
        t.index_fill(1, i, -1); x.index_put((i, i), v[1:]); x.masked_fill(b[0], -inf)""",
    "scatter_add": """x.scatter_add(0, j // 2, y); x.index_add(0, i // 2, y, alpha=2)
        x.index_put((i // 2,), y, accumulate=True)""",
    "scatter_min": "x.scatter_reduce(1, j // 2, y, 'amin', include_self=False)",
    "scatter_max": "x.scatter_reduce(1, j // 2, y, 'amax')",
    "matmul": """c @ x.T; x.mm(y.T); c.bmm(c.mT); x.mv(v); F.linear(c, x, v[1:])
        torch.addmm(v[1:], x, y.T, beta=2, alpha=3); torch.addmv(odd[2, 1:], x, v, beta=0)
        torch.baddbmm(s, c, c.mT)""",
    "dot": "v.dot(v); torch.vdot(z[0], z[1]); torch.inner(x, y)",
    "outer": "torch.outer(v, i); torch.addr(x, y[:, 0], v)",
    "vecdot": "L.vecdot(z, z[0])",
    "tensordot": "torch.tensordot(c, x); torch.tensordot(c, x, ([2], [1]))",
    "einsum": """torch.einsum('bij,kj->bik', c, x); torch.einsum('ij->j', x)
        torch.einsum('ij->ji', x); torch.einsum('bii->bi', A)""",
    "trace": "n.trace()",
    "conv": """F.conv2d(im, k, x.view(-1)[:6], 2, (1, 0), groups=2)
        F.conv1d(x, c, padding='same'); F.conv3d(im, k[None, :2, :, :2].transpose(1, 2))
        F.conv2d(cl, im)""",
    "extract_patches": "F.unfold(im, (2, 3), padding=1, stride=2)",
    "max_pool": "F.max_pool2d(im, 2); F.max_pool1d(c, 3, 1, 1); F.max_pool2d(cl, 3)",
    "avg_pool": """F.avg_pool2d(im, 3, 2, 1); F.avg_pool1d(c, 2, 1, 1, count_include_pad=False)
        F.adaptive_avg_pool2d(im, (2, 1))""",
    "sum_pool": "F.avg_pool2d(im, 2, divisor_override=1)",
    **{
        f"fft.{name}": f"torch.fft.{name}({operand}, 5, norm='ortho')"
        for names, operand in (("fft ifft", "z"), ("rfft ihfft irfft hfft", "n"))
        for name in names.split()
    },
    **{
        f"fft.{name}{suffix}": f"torch.fft.{name}{suffix}(c).contiguous()"
        for name in ("fft", "ifft", "rfft")
        for suffix in "2n"
    },
    "fft.irfft2": "torch.fft.irfft2(torch.fft.rfft2(c)).contiguous()",
    "fft.irfftn": "torch.fft.irfftn(torch.fft.rfftn(c)).contiguous()",
    "fft.fftshift": "torch.fft.fftshift(x)",
    "fft.ifftshift": "torch.fft.ifftshift(x, dim=0)",
    "linalg.eigh": "(f := L.eigh(S)).eigenvectors.abs() * f.eigenvalues[:, None]",
    "linalg.eigvalsh": "L.eigvalsh(A, UPLO='U')",
    "linalg.cholesky": "L.cholesky(S); L.cholesky(S, upper=True)",
    "linalg.qr": "(f := L.qr(R)).Q @ f.R; L.qr(R, 'r').R.abs(); L.qr(R, 'r').Q",
    "linalg.svd": "(f := L.svd(R, False)).U * f.S @ f.Vh; (f := R.svd()).U * f.S @ f.V.T",
    "linalg.svdvals": "L.svdvals(z)",
    "linalg.solve": "L.solve(A, S); L.solve(A, S[:, 0]).ravel(); L.solve(A, S[0], left=False)",
    "linalg.inv": "L.inv(A); A.inverse()",
    "linalg.det": "L.det(A); S.logdet()",
    "linalg.slogdet": "L.slogdet(A); A.slogdet()",
    "linalg.matrix_power": "L.matrix_power(A, 3)",
    "linalg.matrix_rank": "L.matrix_rank(R @ R.T)",
    "linalg.pinv": "L.pinv(R).contiguous(); R.pinverse().contiguous()",
    "linalg.lstsq": """[each.contiguous() for each in L.lstsq(R, R[:, :2].sin())]
        L.lstsq(R, R[:, 0].sin(), driver='gels')""",
    "linalg.cross": "L.cross(R, R.flip(0)); x.cross(y, dim=0)",
    "linalg.vector_norm": """L.vector_norm(z, 1, 0); x.norm(); torch.norm(c, inf, (0, 1), True)
        torch.cdist(x, c); x.dist(y, 3); F.normalize(t); F.cosine_similarity(x, y)
        torch.cdist(im.view(4, -1)[:, :18], im.view(16, 18).repeat(2, 1) + 1)""",
    "linalg.matrix_norm": "L.matrix_norm(A, 2); R.norm('nuc')",
    "linalg.norm": "L.norm(c); L.norm(x, 1); L.norm(x, dim=1)",
    "linalg.cond": "L.cond(A)",
}
#: PyTorch has no such function, or has one that takes no tensor.
WITHOUT_COUNTERPART = """arange linspace eye result_type broadcast_shapes fma betainc nanprod nanvar
    nanstd nanmin nanmax nanargmin nanargmax correlate convolve min_pool inflate fft.fftfreq
    fft.rfftfreq linalg.save_eigh linalg.hessenberg linalg.matrix_function linalg.polar"""

UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor isfinite
    isinf isnan log log1p log2 log10 logical_not negative reciprocal round rsqrt sigmoid sign
    signbit sin sinh sqrt square tan tanh trunc lgamma digamma"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    copysign divide floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
    logical_or logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract"""
RENAMED = {
    "bitwise_invert": "n.bitwise_not(); ~b",
    "equal": "x.eq(x); n == u",
    "ndtri": "torch.special.ndtri(odd)",
    "zeta": "torch.special.zeta(p + 1, p)",
    "igamma": "torch.igamma(p, p.flip(0))",
    "igammac": "torch.special.gammaincc(p, p.flip(0))",
    **{f"bessel_{name}": f"torch.special.{name}(p)" for name in ("i0", "i0e", "i1", "i1e")},
    **{f"bessel_{name}": f"torch.special.bessel_{name}(p)" for name in ("j0", "j1", "y0", "y1")},
    **{f"bessel_k{n}": f"torch.special.modified_bessel_k{n}(p)" for n in "01"},
    **{f"bessel_k{n}e": f"torch.special.scaled_modified_bessel_k{n}(p)" for n in "01"},
}

COMPOSED = """
    x.add(t, alpha=2); torch.sub(n, 1, alpha=3); n.div(2, rounding_mode='trunc'); odd.fmod(2)
    x.div(y, rounding_mode='floor'); x.addcmul(y, t, value=0.5); torch.addcdiv(x, y, v)
    x.lerp(y, 0.1); h.lerp(h * 2, 0.9); x.lerp(y, t); x.round(decimals=1); odd.frac(); z.sgn()
    odd.isclose(odd + 1e-6); torch.fmax(odd, x); torch.xlogy(odd, x); odd.logit(0.1); odd.sinc()
    n.deg2rad(); z.angle(); torch.complex(odd, x); torch.polar(x, y); odd.isposinf()
    torch.special.ndtr(odd); t + x; x + t; t * v; 2 - t; 2 / n; 2**x; s * s; (-t).abs()
    F.relu(odd); F.relu6(odd); F.leaky_relu(odd, 0.2); F.elu(odd); F.selu(odd); F.gelu(x); F.gelu(h)
    F.gelu(t, approximate='tanh'); F.silu(odd); F.mish(odd); F.softplus(odd, 2); F.softsign(odd)
    F.hardtanh(odd); F.hardsigmoid(odd); F.hardswish(x); F.logsigmoid(odd); F.tanhshrink(x)
    F.threshold(odd, 0.5, 9); F.glu(x); F.dropout(x, training=False); F.layer_norm(h, [4])
    F.layer_norm(c, (3, 4), x, y); F.rms_norm(x, (4,), v); F.group_norm(im, 2, v, v)
    F.batch_norm(im, v, v.exp(), x[0], y[0]); F.mse_loss(x, y); F.l1_loss(x, y, reduction='none')
    F.huber_loss(x, y, delta=0.5); F.smooth_l1_loss(x, y, reduction='sum', beta=2)
    F.binary_cross_entropy_with_logits(x, y.sigmoid()); F.cross_entropy(x, i, ignore_index=0)
    F.nll_loss(x, i, reduction='none'); F.leaky_relu(x, i[0])
"""
WRITES = """
    x.add_(y, alpha=2); t.mul_(x); h.div_(x); n.sub_(i[0]); x.clamp_(0); x.eq_(x); n.cumsum_(0)
    x.lerp_(y, 0.1); x.addcmul_(y, y, value=2); x.addcdiv_(y, t); torch.relu_(x); x.tril_()
    F.leaky_relu(x, inplace=True); F.elu_(x); x.copy_(n[0]); n.copy_(x * 9); x[0].copy_(3)
    x[:, 1].fill_(s); x[0, 0].zero_(); x.diagonal().add_(1); x.fill_diagonal_(7); s.exp_()
    v.expand(2, 4).zero_(); x.masked_fill_(b, 0); x.index_add_(0, i // 2, y); x.scatter_(1, j, 5)
    x.index_put_((b,), s); x[:, 1:].addmm_(y, t.T); x[:, 0].add_(x[:, 1]); x.sum().mul_(2)
    x[:].t_(); x[:].unsqueeze_(1).squeeze_(); x.clone().resize_(2, 3); x.detach().transpose_(0, 1)
    torch.add(x, 1, out=t); torch.sin(x, out=x); torch.sum(x, 0, out=v)
    torch.mm(x, A[0].float(), out=y)
    [*torch.max(x, 1, out=(v[1:], i))]; torch.mul(x, y, out=x.new_empty(0))
    operator.imatmul(x, c[0].T @ y)
    torch.sin(t, out=e); torch._foreach_add([x, v], [y, v], alpha=2); torch._foreach_norm([x, v])
    torch._foreach_addcdiv_([x, v], [y, v], [t, v], [1, 2]) and 0
    torch._foreach_maximum_([x], [y]) and 0; torch._foreach_zero_([x, s]) and 0
"""
SUBSCRIPTS = """
    x[i[0]]; x[i[0], 1:]; x[1, 2]; c[0, :, i]; x[[[0, 1], [1, 2]]]; x[[0, 2]]; x[b.byte()]; x[[]]
    x[s > 0]; x[i[0].byte()]
    c[..., i[1], None]; c[1, b]; x.__setitem__((i[0], i), v[1:])
    c.__setitem__((0, slice(None), i), y[:, 1:]); x.__setitem__(b, 0)
"""
DESCRIPTIONS = """
    x.size() == (3, 4) == x.shape; x.size(-1); x.shape.numel(); x.dim(); x.numel(); t.stride()
    t.stride(1); t.is_contiguous(); x[:1, :2].is_contiguous(); x.dtype.is_floating_point
    x.device.type; torch.finfo(h.dtype).eps; torch.eye(3, dtype=p.dtype, device=p.device) @ p
    x.is_cuda; x.requires_grad; x.grad is None; x.grad_fn is None; z.is_complex(); h.element_size()
    x.nbytes; x.layout == torch.strided; x[1:, 1].storage_offset(); torch.is_floating_point(n)
"""
CASES = lines(
    "\n".join(
        map(
            str.strip,
            [*COUNTERPARTS.values(), *RENAMED.values(), COMPOSED, WRITES, SUBSCRIPTS, DESCRIPTIONS],
        )
    )
)


def test_each_function_of_the_table_has_a_way_from_pytorch():
    names = {
        f"{module}.{row[0]}".lstrip(".")
        for _, _, module, _, _, rows in ty._core._table()
        for row in rows
        if module not in ("random", "packed")
    }
    assert names == {*COUNTERPARTS, *RENAMED, *f"{UNARY} {BINARY} {WITHOUT_COUNTERPART}".split()}


@pytest.mark.parametrize("code", CASES)
def test_tilery_runs_it(code, device):
    check(*compiled(code, device), code)


def check_if_taken(code, device):
    """Whether PyTorch takes the call, and then Tilery must agree."""
    function, make_arguments = compiled(code, device, lambda result: result)
    try:
        function(*make_arguments())
    except (RuntimeError, TypeError):
        return False
    check(function, make_arguments, code, is_translated=False)
    return True


@pytest.mark.parametrize("name", UNARY.split())
def test_functions_of_one_operand(name, device):
    check(*compiled(f"torch.{name}(odd)", device))
    for operand in "nb":
        check_if_taken(f"{operand}.{name}()", device)


@pytest.mark.parametrize("name", BINARY.split())
def test_functions_of_two_operands(name, device):
    first, second = ("n", "u % 8") if name.startswith("bitwise") else ("odd", "x")
    check(*compiled(f"torch.{name}({first}, {second})", device))
    for operands in ["n, 2.5", "u, i[0]", "b, b.flip(0) | True"]:
        check_if_taken(f"torch.{name}({operands})", device)


HANDED_OVER = """
    x.quantile(0.3, interpolation='lower'); F.pad(x, (-1, 1)); s.sum(0)
    torch.kron(x, y); u + 300; x.erfinv_(); torch.sum(n, 0, out=v); torch.ones(3, 4).to(x).add_(x)
    (torch.manual_seed(1) and 0, t.normal_(), x[1].uniform_(), torch.rand_like(y), F.dropout(y))
"""


@pytest.mark.parametrize("code", lines(HANDED_OVER))
def test_pytorch_runs_it(code, device):
    check(*compiled(code, device), code, is_translated=False)


REFUSED = """
    n.add_(0.5); n.div_(2); n.sqrt_(); v.add_(x); x[1:].add_(x[:-1]); A[0].mul_(A[0].T)
    x[1:].copy_(x[:-1]); v.expand(3, 4).add_(1); torch.neg(v[1:], out=v[:-1]); n.__itruediv__(2)
    t.view(-1); x.view(5); x.narrow(1, 3, 2); x.expand(4, 4); x.sum(2); n.mean(); x @ y; b - b
    x @ p.T; x.lerp(p, 0.5); x.masked_fill(n, 0); torch.cat([x, v]); x.topk(5); F.layer_norm(x, [3])
    L.cholesky(-S); L.inv(A * 0); L.solve(A * 0, S); L.det(n); x.as_strided((9, 9), (9, 1))
    torch._foreach_add_([x, y], [x])
"""


@pytest.mark.parametrize("code", lines(REFUSED))
def test_pytorchs_errors(code, device):
    function, make_arguments = compiled(code, device)
    with pytest.raises((RuntimeError, IndexError)) as theirs:
        function(*make_arguments())
    with pytest.raises(theirs.type):
        ty.fuse(function)(*make_arguments())


@pytest.mark.parametrize("code", ["x.gather(1, -j)", "x.index_select(0, i + 1)", "F.one_hot(i, 2)"])
def test_indices_are_checked(code):
    """On a GPU, PyTorch's check would end the process's use of it."""
    test_pytorchs_errors(code, "cpu")
