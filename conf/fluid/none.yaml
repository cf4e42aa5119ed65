# No fluid is assumed: give the properties that the equations need.
nu: null
rho: null
alpha: null
beta: null
ambient: null
gravity: [0, -9.8]
