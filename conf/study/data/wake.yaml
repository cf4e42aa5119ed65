# @package _global_
# The Re = 200 wake. As in the paper, the MLP and PINN #1 are also given the pressure.
flow: wake
fit: [case=piv]
simulated: [fluid.nu=0.005, fluid.rho=1, "geometry.solids=[{shape:cylinder,center:[0,0],radius:0.5}]"]
sizes:
  quick: {simulation: {frames: 24}, fit: [train.max_seconds=30], paper: [train.batch=256]}
  full: {simulation: {cells: 40}, fit: [train.max_seconds=900], paper: []}
methods:
  spline: {is_spline: true, fields: [u, v]}
  MLP: {fit: [case=piv_paper_mlp], is_paper: true}
  "PINN #1": {fit: [case=piv_paper_pinn1], is_paper: true}
  "PINN #2": {fit: [case=piv_paper_pinn2], is_paper: true, fields: [u, v]}
  default: {fields: [u, v]}
