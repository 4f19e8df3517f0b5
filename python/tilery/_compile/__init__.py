"""`compile`: captures a function once for each signature, and replays it.

`survey` follows the arguments and all that the function names, and writes the guards by which a
later call is known to be alike. `memory` turns the arrays that it found into parameters, and
`stand_ins` copies whatever leads to one. The function runs on those copies, and `outcome` notes how
to make its result and its changes again.
"""
