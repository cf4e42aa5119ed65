# @package _global_
defaults: [data/plume, _self_]
about: The weight of the data, in 2-D.
grid:
  weight:
    "1": {fit: [train.data_weight=1]}
    "10": {fit: [train.data_weight=10]}
    "100": {fit: [train.data_weight=100]}
    "1000": {fit: [train.data_weight=1000]}
  method: ${methods}
columns: [T / kelvin %, T / excess %, velocity %, pressure %]
figures: [errors]
