# @package _global_
defaults: [data/plume, _self_]
about: Gaussian noise on the temperature, in 2-D.
grid:
  noise: {0 K: {}, 0.1 K: {noise: 0.1}, 0.3 K: {noise: 0.3}, 1 K: {noise: 1.0}}
  method: ${methods}
columns: [T / kelvin %, T / excess %, velocity %, pressure %]
figures: [errors, maps]
