# @package _global_
defaults: [data/cup, _self_]
about: Velocity and pressure profiles, and the momentum residuals, which the paper puts at about 1e-4 m/s^2.
grid:
  method: ${methods}
also:
  default, from six cameras: {cameras: 6}
columns: [momentum residual, peak v, T / kelvin %, T / excess %, velocity %, pressure %]
figures: [residuals, maps, profiles]
