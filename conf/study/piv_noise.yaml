# @package _global_
defaults: [data/wake, _self_]
about: Every value times 1 + N(0, 0.3^2). The paper's PINNs have under a fifth of the MLP's MSE in u.
every_row: {proportional_noise: 0.3}
grid:
  method: ${methods}
also:  # the paper's equations with our network and training, which converge within the budget
  our MLP: {fit: [case=mlp], fields: [u, v]}
  our continuity: {fit: [case=piv_continuity], fields: [u, v]}
columns: [MSE u, MSE v, MSE p, r at y=0, r at y=0.6D, SSIM, probe MSE]
figures: [errors, maps, lines, probes]
