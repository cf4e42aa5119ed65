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
  columns: {}
  units: {length: null, time: null, velocity: null, acceleration: null, pressure: null, temperature: null, density: null}
  dt: null
  numbering: null
  pulse: null
  pixel: null
  y_axis: null
  flip_v: false
  depth: null
  steady: false
  laminar: false
  planar: null
  position: {}
  time_offset: 0
  kind: null
  window: null
  blur: null
  offset: null
  noise: null
  reference: null
  camera: {matrix: null, rotation: null, translation: null, pixel: null, distance: null, origin: null, size: null}
  background: null
  reversed: false
  drift: true

prepare:
  crop: {t: null, x: null, y: null, z: null}
  every_frame: 1
  every_node: 1
  mask: null
  polygons: []
  reject_outliers: true

instruments: {}

geometry:
  region: data
  bounds: {x: null, y: null, z: null}
  walls: []
  solids: []
  axisymmetric: false
  axis: null

boundaries: {}

scales:
  length: null
  velocity: null
  temperature: null

anchor:
  at: null
  T: null

uncertainty:
  enabled: false
  max_seconds: null

export:
  enabled: true

run:
  dir: null
  overwrite: false
