# @package _global_
defaults: [data/cup, _self_]
about: The middle plane beside planar PIV of a separate experiment, which can agree in size and shape but not in time.
grid:
  method: ${methods}
columns: [peak v, PIV peak v, mean v profile against PIV %]
figures: [vectors]
compare_with_piv: true
