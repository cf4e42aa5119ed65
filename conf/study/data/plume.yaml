# @package _global_
# The 2-D plume.
defaults: [cup, _self_]
flow: plume
sizes:
  quick: {simulation: {frames: 41, cells: 80, view: null}, fit: [train.max_seconds=15]}
  full: {simulation: {frames: 101, cells: 160}, fit: [train.max_seconds=300]}
