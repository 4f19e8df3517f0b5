"""`compile`: captures a function once for each signature, and replays it.

`survey` follows the arguments and all that the function names, and writes the guards by which a
later call is known to be alike. What it cannot watch, it refuses. `memory` turns the arrays that it
found into parameters, and `stand_ins` copies whatever leads to one. An `attempt` runs the function
on those copies, with `formulas` for what it reads of its floats, and
`callees` for what it calls. `outcome` notes how to make its result and its changes again.
"""
