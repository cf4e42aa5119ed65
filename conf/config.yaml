# Every setting is explained in docs/configuration.md. null means: from the data, or not used.
defaults:
  - _self_
  - fluid: none
  - model: default
  - train: default
  - case: ???

equations: {}
parameters: {}
infer: []

data:
  path: null
  fields: null
  steady: false
  dt: null

geometry:
  region: data
  bounds: {x: null, y: null, z: null}
  walls: []
  solids: []

scales:
  length: null
  velocity: null
  temperature: null

anchor:
  at: null
  T: null

export:
  enabled: true

run:
  dir: null
  overwrite: false
