# No fluid is assumed: give the properties that the equations need.
substance: null
temperature: null
nu: null
rho: null
alpha: null
beta: null
ambient: null
heat_capacity: null
gladstone_dale: null
dn_dt: null
variable_density: null
gravity: [0, -9.8]
