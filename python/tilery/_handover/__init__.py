"""Has another library run a function that Tilery cannot. What it returns is a tensor again."""

from tilery._handover.exports import as_it_poses as as_it_poses
from tilery._handover.exports import export_by_dlpack as export_by_dlpack
from tilery._handover.exports import export_to_numpy as export_to_numpy
from tilery._handover.operators import operate as operate
from tilery._handover.operators import operate_in_numpy as operate_in_numpy
from tilery._handover.operators import operate_in_place as operate_in_place
from tilery._handover.to_cupy import run_in_cupy as run_in_cupy
from tilery._handover.to_numpy import run_in_numpy as run_in_numpy
from tilery._handover.to_torch import run_in_torch as run_in_torch
