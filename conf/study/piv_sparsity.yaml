# @package _global_
defaults: [data/wake, _self_]
about: A share of the points, the same in every frame. The paper's PINNs have under a tenth of the MLP's MSE at 2 %.
grid:
  points:
    50 %: {share: 0.5}
    30 %: {share: 0.3}
    20 %: {share: 0.2}
    10 %: {share: 0.1}
    5 %: {share: 0.05}
    2 %: {share: 0.02}
  method: ${methods}
also:  # the paper's equations with our network and training, which converge within the budget
  our MLP at 2 %: {fit: [case=mlp], fields: [u, v], share: 0.02}
  our continuity at 2 %: {fit: [case=piv_continuity], fields: [u, v], share: 0.02}
columns: [MSE u, MSE v, MSE p, r at y=0, r at y=0.6D, SSIM, probe MSE]
figures: [errors, maps, lines, probes]
