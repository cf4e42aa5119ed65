# Water at 20 degrees Celsius.
defaults: [none, _self_]
nu: 1.004e-6
rho: 998.2
alpha: 1.43e-7
beta: 2.07e-4
ambient: 293.15
