defaults:
  - modulus_default
  - optimizer: adam
  - scheduler: tf_exponential_lr
  - loss: sum
  - _self_

jit: false
cuda_graphs: false
scheduler: {decay_rate: 0.95, decay_steps: 200}
training: {max_steps: 2000, rec_results_freq: 1000, rec_constraint_freq: 100000}
custom: {layers: 5, width: 64, data_weight: 100, batch: 1024}
