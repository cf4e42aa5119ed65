# @package _global_
defaults: [data/plume, _self_]
about: The size of the network, in 2-D.
grid:
  network:
    4 x 32: {fit: [model.layers=4, model.width=32]}
    4 x 64: {fit: [model.layers=4, model.width=64]}
    6 x 100: {fit: [model.layers=6, model.width=100]}
    10 x 150: {fit: [model.layers=10, model.width=150]}
  method: ${methods}
columns: [T / kelvin %, T / excess %, velocity %, pressure %]
figures: [errors]
