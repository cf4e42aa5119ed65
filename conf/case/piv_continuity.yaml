# @package _global_
# Velocity in; dense, divergence-free velocity out. Needs no fluid.
equations:
  flow: hiddenflow.equations.pdes.Continuity
