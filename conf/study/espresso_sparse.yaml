# @package _global_
defaults: [data/cup, _self_]
about: Temperature on unseen frames and voxels. The paper has 0.362 % at 0.1 s and 0.430 % at 1/8, relative to kelvin.
grid:
  data: {all: {}, every 0.1 s: {interval: 0.1}, every 0.2 s: {interval: 0.2}, 1/8 of the voxels: {nodes: 2}}
  method: ${methods}
columns: [T / kelvin %, T / excess %, velocity %, pressure %]
figures: [errors, maps, profiles]
