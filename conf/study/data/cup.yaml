# @package _global_
# The 3-D plume over a cup. `simulated` applies to the stand-in only, and `fit` to any data.
flow: cup
fit: [case=bos, fluid=air]
simulated: []
sizes:
  quick: {simulation: {frames: 41, cells: 56, view: 0.072}, fit: [train.max_seconds=60], paper: [train.batch=256]}
  full: {simulation: {}, fit: [train.max_seconds=1800], paper: []}
methods:
  default: {}
  paper: {fit: [case=espresso_paper], is_paper: true}
