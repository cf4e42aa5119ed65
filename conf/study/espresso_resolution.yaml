# @package _global_
defaults: [data/plume, _self_]
about: Resolution in space and time, in 2-D.
grid:
  data:
    all: {}
    every 2nd pixel: {nodes: 2}
    every 3rd pixel: {nodes: 3}
    every 0.1 s: {interval: 0.1}
    every 0.2 s: {interval: 0.2}
  method: ${methods}
columns: [T / kelvin %, T / excess %, velocity %, pressure %]
figures: [errors, maps]
