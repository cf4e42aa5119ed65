# Air at 20 degrees Celsius, with the espresso paper's values.
defaults: [none, _self_]
nu: 1.516e-5
rho: 1.204
alpha: 2.074e-5
beta: 3.4e-3
ambient: 293.15
