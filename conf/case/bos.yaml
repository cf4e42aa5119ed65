# @package _global_
# Buoyant flow: temperature in, velocity and pressure out, or the other way round.
equations:
  flow: hiddenflow.equations.pdes.Boussinesq
  heat: hiddenflow.equations.pdes.HeatTransport
