"""Times losses with their gradients, beside PyTorch and JAX. The limit is the loss alone."""

import functools
import os
import re
from typing import Any

import numpy as np
from expressions import contenders, losses
from expressions.case import Case, Function, random_inputs
from expressions.command import add_table_options, compare, make_parser
from expressions.contenders import Contender
from expressions.measure import GPU_BATCH, median_seconds
from library.harness import optional

import tilery as ty


def plain_loop(count: int, step: Function, state: Any) -> Any:
    for _ in range(count):
        state = step(state)
    return state


def with_peers_functions(xp: Any, loop: Function = plain_loop) -> Any:
    """As their users write them. The gradients are NaN at equal values, which the data avoids."""

    def logm(a: Any) -> Any:
        values, vectors = xp.linalg.eigh(a)
        return (vectors * xp.log(values)[..., None, :]) @ vectors.mT

    def polar(a: Any) -> Any:
        left, _, right = xp.linalg.svd(a, full_matrices=False)
        return left @ right

    vars(xp).update(logm=logm, polar=polar, loop=loop)
    return xp


def with_own_functions(xp: Any) -> Any:
    vars(xp).update(
        logm=lambda a: ty.linalg.matrix_function(a, ty.log),
        polar=lambda a: ty.linalg.polar(a)[0],
        loop=ty.loop,
    )
    return xp


def floats_of(case: Case) -> tuple[int, ...]:
    return tuple(range(len(case.shapes) - (case.function is losses.springs)))


def by_autograd(torch: Any, case: Case, loss: Function) -> Function:
    def run(*inputs: Any) -> Any:
        varied = [inputs[place].detach().requires_grad_() for place in floats_of(case)]
        value = loss(*varied, *inputs[len(varied) :])
        return value.detach(), torch.autograd.grad(value, varied)

    return run


def own_loss(case: Case, device: str) -> Function:
    return functools.partial(case.function, with_own_functions(contenders.numpy(np, device).xp))


def transformed(device: str) -> Contender:
    def ways(case: Case) -> list[Function]:
        return [ty.compile(ty.value_and_grad(own_loss(case, device), floats_of(case)), strict=True)]

    return Contender(
        ty.__version__, contenders.unshared, ways, lambda result: ty.synchronize(device)
    )


def pytorch(torch: Any, device: str, compiler: Function | None = None) -> Contender:
    own = contenders.pytorch(torch, device)
    xp = (with_own_functions if compiler is ty.compile else with_peers_functions)(own.xp)

    def ways(case: Case) -> list[Function]:
        torch.compiler.reset()
        loss = functools.partial(case.function, xp)
        return [by_autograd(torch, case, compiler(loss) if compiler else loss)]

    own.ways = ways
    return own


def jax(module: Any, device: str) -> Contender:
    own = contenders.jax(module, device)

    def scanned(count: int, step: Function, state: Any) -> Any:
        return module.lax.fori_loop(0, count, lambda _, now: step(now), state)

    def ways(case: Case) -> list[Function]:
        loops = [plain_loop, scanned] if case.function is losses.diffusion else [plain_loop]
        spaces = [with_peers_functions(contenders.namespace(module.numpy), loop) for loop in loops]
        bound = [functools.partial(case.function, xp) for xp in spaces]
        return [module.jit(module.value_and_grad(loss, floats_of(case))) for loss in bound]

    own.ways = ways
    return own


def loss_alone(case: Case, device: str) -> float:
    loss, inputs = ty.compile(own_loss(case, device)), random_inputs(case, device)
    calls = GPU_BATCH if device == "cuda" else 1

    def work() -> None:
        for _ in range(calls):
            loss(*inputs)
        ty.synchronize(device)

    work()
    return median_seconds(work, 0.05) / calls


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(ty.thread_count())
    both = ["cpu", "cuda"]

    def inductor(torch: Any, device: str) -> Contender:
        return pytorch(torch, device, functools.partial(torch.compile, dynamic=False))

    contenders.PEERS = {
        "PyTorch": ("torch", pytorch, both),
        "torch.compile": ("torch", inductor, both),
        "JAX": ("jax", jax, both),
    }
    parser = make_parser(__doc__, list(contenders.PEERS), list(contenders.PEERS))
    parser.add_argument("name", nargs="?", default="", help="a pattern for the names to time")
    parser.add_argument(
        "--autograd", action="store_true", help="let PyTorch's autograd call a compiled loss"
    )
    add_table_options(parser)
    options = parser.parse_args()
    compare(
        (
            case
            for case in losses.cases(options.device == "cuda")
            if re.search(options.name, case.name)
        ),
        options,
        enough_seconds=0.15 if options.device == "cpu" else 0.02,
        outside={"limit": ""},
        time_outside=lambda case: {"limit": loss_alone(case, options.device)},
        ours=functools.partial(pytorch, optional("torch"), compiler=ty.compile)
        if options.autograd
        else transformed,
    )


if __name__ == "__main__":
    main()
