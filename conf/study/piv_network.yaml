# @package _global_
defaults: [data/wake, _self_]
about: The MLP's depth, width and activation on half the points. The paper chooses 10 x 96 with the sine.
sizes:
  quick: {fit: [train.max_seconds=6]}
  full: {fit: [train.max_seconds=120]}
every_row: {share: 0.5}
grid:
  layers: {"5": {fit: [model.layers=5]}, "10": {fit: [model.layers=10]}, "15": {fit: [model.layers=15]}}
  width: {"72": {fit: [model.width=72]}, "96": {fit: [model.width=96]}, "120": {fit: [model.width=120]}}
  activation:
    sine: {fit: [model.activation=sin]}
    tanh: {fit: [model.activation=tanh]}
    ReLU: {fit: [model.activation=relu]}
    leaky ReLU: {fit: [model.activation=leaky_relu]}
  method: {MLP: "${methods.MLP}"}
also:
  default: ${methods.default}
columns: [MSE u, MSE v, MSE p]
figures: [errors]
