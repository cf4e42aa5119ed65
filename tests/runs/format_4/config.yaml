equations:
  flow: hiddenflow.equations.pdes.NavierStokes
parameters: {}
infer: []
data:
  path: null
  fields: null
  columns: {}
  units:
    length: null
    time: null
    velocity: null
    acceleration: null
    pressure: null
    temperature: null
    density: null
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
  time_offset: 0.0
  kind: null
  window: null
  blur: null
  offset: null
  noise: null
  reference: null
  camera:
    matrix: null
    rotation: null
    translation: null
    pixel: null
    distance: null
    origin: null
    size: null
  background: null
  reversed: false
  drift: true
prepare:
  crop:
    x: null
    y: null
    z: null
    t: null
  every_frame: 1
  every_node: 1
  mask: null
  polygons: []
  reject_outliers: true
instruments: {}
fluid:
  substance: null
  temperature: null
  nu: 0.1
  rho: 2.0
  alpha: null
  beta: null
  ambient: null
  heat_capacity: null
  gladstone_dale: null
  dn_dt: null
  variable_density: null
  gravity:
  - 0.0
  - -9.8
geometry:
  region: data
  bounds:
    x: null
    y: null
    z: null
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
model:
  layers: 2
  width: 6
  activation: sin
  init: waves
  frequency: null
train:
  max_seconds: null
  max_steps: 100
  max_epochs: null
  seed: 0
  device: cpu
  compile: auto
  progress: false
  checkpoint_seconds: 15.0
  windows: null
  diagnose: true
  method: auto
  data_weight: null
  optimizer: soap
  learning_rate: null
  schedule: decay
  batch: 256
uncertainty:
  enabled: false
  max_seconds: null
export:
  enabled: false
run:
  dir: f4
  overwrite: false
given:
- export.enabled=false
- train.progress=false
- train.device=cpu
- case=piv
- fluid.nu=0.1
- fluid.rho=2
- train.batch=256
- train.max_steps=100
- model.layers=2
- model.width=6
- run.dir=f4
