# @package _global_
# Dye concentration in; velocity and pressure out.
equations:
  flow: hiddenflow.equations.pdes.NavierStokes
  dye: dye.DyeTransport

parameters:
  diffusivity: 0.03
