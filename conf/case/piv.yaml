# @package _global_
# Velocity in; dense velocity and pressure out.
equations:
  flow: hiddenflow.equations.pdes.NavierStokes
