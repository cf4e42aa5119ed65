# @package _global_
defaults: [data/wake, _self_]
about: Measured vectors, a tenth of them withheld, and each reconstruction exported at four times their resolution.
fit: [case=piv_continuity]
every_row: {share: 0.9}
simulated_as_measured: {fields: [u, v], noise: 0.05}
grid:
  method:
    spline: ${methods.spline}
    MLP: ${methods.MLP}
    "PINN #2": {fit: [case=piv_paper_pinn2], is_paper: true}
    default: ${methods.default}
columns: [MSE u, MSE v, r at y=0, r at y=0.6D, SSIM]
figures: [maps, lines]
refine: 4
